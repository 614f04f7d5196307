#!/usr/bin/env bash
# A real LAVA lab to test on: Debian's server, a PostgreSQL cluster of its own, and a worker with two
# QEMU devices, all on loopback. It configures LAVA system-wide, so use a machine that runs no other.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/setup.sh"

readonly URL=http://127.0.0.1:8000 DATABASE_PORT=5499 WORKER=bootbench DEVICES=(bootbench-1 bootbench-2)
readonly LAB=/var/lib/bootbench-lab SETTINGS=/etc/lava-server/settings.d/90-bootbench.yaml
readonly WORKER_SETTINGS=/etc/lava-server/dispatcher.d/$WORKER
readonly SERVICES=(worker scheduler publisher web)

usage() {
    cat <<EOF
Usage: $0 up|down|restart-web|test
  up           installs lava-server, postgresql and QEMU, unpacks lava-dispatcher, and starts the lab at $URL
  down         stops it, and removes its database and configuration; the packages stay
  restart-web  stops the web server for some seconds, as an outage would
  test         up, the tests that need the lab, down
EOF
}

manage() { lava-server manage "$@"; }
postgres() { (cd / && runuser -u postgres -- "$(pg_config --bindir)/$1" "${@:2}"); }

start() {
    local name=$1
    shift
    setsid "$@" </dev/null >>"$LAB/$name.log" 2>&1 &
    echo $! >"$LAB/$name.pid"
}

# Only a process that still writes to the service's log is ours; the id may have been reused.
stop() {
    local id
    id=$(cat "$LAB/$1.pid" 2>/dev/null) || return 0
    rm "$LAB/$1.pid"
    [ "$(readlink "/proc/$id/fd/1")" = "$LAB/$1.log" ] || return 0
    kill -- "-$id"
    timeout 20 tail --pid "$id" -f /dev/null || kill -KILL -- "-$id"
}

start_web() {
    start web gunicorn3 lava_server.wsgi --bind "${URL#http://}" -u lavaserver -g lavaserver --workers 1 --threads 4 --timeout 300
    curl -fsS --noproxy '*' --retry 60 --retry-connrefused --retry-delay 2 -o /dev/null "$URL/api/v0.2/" 2>>"$LAB/web.log"
}

start_database() {
    local password
    password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
    install -d -o postgres "$LAB/database"
    postgres initdb --no-sync --auth-local=peer --auth-host=scram-sha-256 -E UTF8 "$LAB/database" >/dev/null
    postgres pg_ctl start -s -D "$LAB/database" -l "$LAB/database/log" \
        -o "-p $DATABASE_PORT -c listen_addresses=127.0.0.1 -c fsync=off -k $LAB/database"
    postgres psql -q -h "$LAB/database" -p $DATABASE_PORT <<<"CREATE ROLE lava LOGIN PASSWORD '$password'; CREATE DATABASE lava OWNER lava;"
    install -m 640 -g lavaserver /dev/stdin $SETTINGS <<EOF
DATABASES:
  default: {ENGINE: django.db.backends.postgresql, NAME: lava, USER: lava, PASSWORD: "$password", HOST: 127.0.0.1, PORT: $DATABASE_PORT}
SECRET_KEY: "$password$password"
MEDIA_ROOT: $LAB/media
EVENT_NOTIFICATION: true
EVENT_SOCKET: tcp://127.0.0.1:5500
INTERNAL_EVENT_SOCKET: ipc://$LAB/media/events
EOF
    install -d -o lavaserver -g lavaserver "$LAB/media"
    manage migrate --no-input >"$LAB/migrate.log"
}

add_devices() {
    local device
    manage users add bootbench >/dev/null
    manage tokens add --user bootbench | install -m 600 -o "${SUDO_UID:-0}" /dev/stdin "$LAB/token"
    manage device-types add qemu
    manage workers add $WORKER >/dev/null
    manage workers details $WORKER | sed -n 's/^token *: //p' | install -m 600 /dev/stdin "$LAB/worker-token"
    install -d $WORKER_SETTINGS
    echo 'dispatcher_ip: 127.0.0.1' >$WORKER_SETTINGS/dispatcher.yaml
    # LAVA would give its jobs a fixed PATH, which lacks the programs that are only unpacked.
    echo 'overrides: {LC_ALL: C.UTF-8}' >$WORKER_SETTINGS/env.yaml
    for device in "${DEVICES[@]}"; do
        printf '%s\n' "{% extends 'qemu.jinja2' %}" "{% set no_kvm = true %}" "{% set netdevice = 'user,restrict=on' %}" \
            >"/etc/lava-server/dispatcher-config/devices/$device.jinja2"
        manage devices add --device-type qemu --worker $WORKER "$device"
    done
}

up() {
    [ ! -e $LAB ] || { say "error: $LAB exists; run '$0 down' first" && exit 2; }
    need_packages_idle lava-server postgresql curl
    need_lava_dispatcher
    need_qemu x86_64
    install -d -m 755 $LAB
    start_database
    add_devices
    start_web
    start publisher lava-server manage lava-publisher --log-file - --host 127.0.0.1 --port 8001
    start scheduler lava-server manage lava-scheduler --log-file - --event-url tcp://127.0.0.1:5500
    # Unless its own folder is on the PATH, an unpacked worker puts that first, and so passes the launchers by.
    PATH=$PATH:$tools/lava/usr/bin start worker lava-worker --name $WORKER --url $URL --token-file $LAB/worker-token --worker-dir $LAB/worker \
        --ping-interval 2 --job-log-interval 1 --log-file -
    say "The lab is up. Add to 'bootbench run':"
    echo "--lava $URL --device-type qemu --token-file $LAB/token --serve 127.0.0.1:8080"
}

down() {
    local service device
    for service in "${SERVICES[@]}"; do stop "$service"; done
    [ ! -e $LAB/database/postmaster.pid ] || postgres pg_ctl stop -s -m immediate -D $LAB/database || true
    for device in "${DEVICES[@]}"; do rm -f "/etc/lava-server/dispatcher-config/devices/$device.jinja2"; done
    rm -rf $LAB $SETTINGS $WORKER_SETTINGS
}

case ${1:-} in
up | down | restart-web) [ "$(id -u)" = 0 ] || exec sudo "$0" "$@" ;;&
up) up ;;
down) down ;;
restart-web) stop web && sleep 5 && start_web ;;
test)
    "$0" up
    trap '"$0" down' EXIT
    need_rust
    BOOTBENCH_LAB_TOKEN=$LAB/token cargo test --release --locked --workspace --manifest-path "$root/Cargo.toml" --test lava -- \
        --ignored --test-threads 1
    ;;
*) usage >&2 && exit 2 ;;
esac
