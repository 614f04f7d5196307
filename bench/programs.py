"""The shipped payloads under `bootbench host`, beside the same programs run by hand."""

import json
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from lines import Target, at_most, interleave, line
from originals import number, ours
from setting import Setting, Words, run, seconds

WITHIN_FIVE_PERCENT = Target("0.95 to 1.05", lambda ratio: 0.95 <= ratio <= 1.05)
NGINX = """daemon off; pid pid; error_log stderr; events {{}}
http {{ access_log off; sendfile on; client_body_temp_path t; proxy_temp_path t;
fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
server {{ listen 127.0.0.1:{port} reuseport; root .; }} }}"""


class Hand:
    """One round by hand: a fresh folder and port, one CPU, and never root."""

    def __init__(self, setting: Setting) -> None:
        setting.work.chmod(0o755)
        self.folder = setting.fresh()
        self.folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.lead = ["env", "-C", str(self.folder), "LC_ALL=C"]
        self.lead += ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        if os.geteuid() == 0:
            os.chown(self.folder, 65534, 65534)
            self.lead += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

    def run(self, command: str) -> str:
        return run([*self.lead, *shlex.split(command)]).stdout

    def repeat(self, command: str, pattern: str) -> list[float]:
        """For a second."""
        began = time.monotonic()
        figures: list[float] = []
        while time.monotonic() - began < 1:
            figures.append(number(pattern, self.run(command)))
        return figures

    @contextmanager
    def serving(self, command: str) -> Iterator[None]:
        words, quiet = [*self.lead, *shlex.split(command)], subprocess.DEVNULL
        with subprocess.Popen(words, stdout=quiet, stderr=quiet) as server:
            try:
                time.sleep(0.4)
                yield
            finally:
                server.terminate()


def stress_ng(hand: Hand) -> float:
    hand.run("stress-ng --mmap 1 --mmap-bytes 256k --timeout 1 --metrics --yaml y")
    return number(r"real-time: ([\d.]+)", (hand.folder / "y").read_text())


def hackbench(hand: Hand) -> float:
    times = hand.repeat("hackbench --groups 1 --loops 100 --pipe", r"Time: ([\d.]+)")
    return sum(times) / len(times)


def fio(hand: Hand) -> float:
    job = "--name=job --size=16m --bs=4k --rw=randread --ioengine=psync --time_based --runtime=1"
    said = hand.run(f"fio {job} --clocksource=clock_gettime --output-format=json")
    return float(json.loads(said)["jobs"][0]["read"]["iops"])


def sockperf(hand: Hand) -> float:
    address = f"--tcp --ip 127.0.0.1 --port {hand.port}"
    with hand.serving(f"sockperf server {address}"):
        return number(r"Latency is ([\d.]+)", hand.run(f"sockperf ping-pong {address}"))


def redis(hand: Hand) -> float:
    client = f"redis-benchmark -p {hand.port} -q"
    with hand.serving(f"redis-server --bind 127.0.0.1 --port {hand.port} --save ''"):
        hand.run(f"{client} -t set -n 500")
        rates = hand.repeat(f"{client} -t get -n 3000", r"([\d.]+) requests per second")
    return len(rates) / sum(1 / rate for rate in rates)


def nginx(hand: Hand) -> float:
    (hand.folder / "page").write_text(" " * 1024)
    (hand.folder / "nginx.conf").write_text(NGINX.format(port=hand.port))
    client = f"wrk -t1 -c16 -d2 -H 'Connection: keep-alive' http://127.0.0.1:{hand.port}/page"
    with hand.serving(f"nginx -e stderr -p {hand.folder} -c nginx.conf"):
        return number(r"Requests/sec: +([\d.]+)", hand.run(client))


def pgbench(hand: Hand) -> float:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    hand.run(f"{programs}/initdb --no-sync --username=bench --locale=C data")
    address = f"-h 127.0.0.1 -p {hand.port}"
    client = f"{programs}/pgbench {address} -U bench postgres"
    with hand.serving(f"{programs}/postgres -D data {address} -k '' -c jit=off -c autovacuum=off"):
        hand.run(f"{client} --initialize")
        return number(r"tps = ([\d.]+)", hand.run(f"{client} --select-only --no-vacuum --time 2"))


BY_HAND: list[tuple[str, str, Callable[[Hand], float]]] = [
    ("stress-ng.mmap", "ops/s", stress_ng),
    ("hackbench.pipe_process", "s", hackbench),
    ("fio.randread_psync", "IO/s", fio),
    ("sockperf.tcp", "µs", sockperf),
    ("redis.get", "requests/s", redis),
    ("nginx.keepalive", "requests/s", nginx),
    ("pgbench.read_only", "tx/s", pgbench),
]


def beside_by_hand(setting: Setting) -> Iterator[str]:
    def theirs(program: Callable[[Hand], float]) -> float:
        return program(Hand(setting))

    setting.work.chmod(0o755)
    for test, unit, program in BY_HAND:
        own = partial(ours, setting, test, "1s")
        pairs = interleave(setting.rounds(10), own, partial(theirs, program))
        yield line(f"`{test}` beside the program by hand", unit, pairs, WITHIN_FIVE_PERCENT)


def beside_limit(setting: Setting, what: str, tests: str, limit: int) -> Iterator[str]:
    variants = ["--variant", "off:nopti", "on:pti=on"]
    words: Words = setting.emulate(setting.fresh(), *variants, "--tests", tests)
    yield line(f"{what}, 2 × 5 boots, beside its limit", "s", [(seconds(words), limit)], at_most(1))


def answer(setting: Setting) -> Iterator[str]:
    tests = "stress-ng.mmap,will-it-scale.page_fault1,redis.*"
    return beside_limit(setting, f"`{tests}`", tests, 300)


def server(setting: Setting) -> Iterator[str]:
    return beside_limit(setting, "`server`", "server", 1200)
