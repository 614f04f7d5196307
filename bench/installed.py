"""What `run --ssh` adds to the time that a machine spends in its reboots and the tests."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator

from lines import at_most, line
from setting import SOURCES, Failed, Setting, Words, run, seconds

SYSTEM_IS_UP, SYSTEM_GOES_DOWN = "Started ssh.service", "System is rebooting"


def beside_reboots(setting: Setting) -> Iterator[str]:
    """The machine's own journal says when it was away, so both times are of one run."""
    machine = run([SOURCES.parent / "scripts/test-machine.sh", "bios"]).stdout.strip()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = setting.fresh()
    config.write_text(
        f"Host lab\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {machine}/key\n"
        f"UserKnownHostsFile {setting.fresh()}\nStrictHostKeyChecking accept-new\n"
    )
    disk = setting.fresh()
    run([*"qemu-img create -f qcow2 -F raw -b".split(), f"{machine}/disk.raw", disk])
    qemu = (
        "qemu-system-x86_64 -accel tcg -cpu qemu64 -machine q35 -m 1G -nodefaults -display none "
        f"-device VGA -serial null -drive if=virtio,format=qcow2,file={disk} -no-reboot "
        f"-nic user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
    )
    ssh: Words = ["ssh", "-F", config, "-o", "ConnectTimeout=10", "lab"]
    job = f"--variant off:nopti on:pti=on --tests quick --boots {setting.rounds(5)} --yes"
    # After a reset QEMU 7.2 can stall for minutes, which would flatter the ratio.
    with subprocess.Popen(f"while {qemu}; do :; done", shell=True, process_group=0) as guest:
        try:
            await_system(ssh)
            reach: Words = ["--ssh", "lab", "--ssh-config", config]
            whole = seconds(
                [setting.bootbench, "run", *reach, *job.split(), "--out", setting.fresh()]
            )
            journal = run([*ssh, "journalctl -o json -t systemd -t systemd-logind"]).stdout
        finally:
            os.killpg(guest.pid, signal.SIGKILL)
    what = "`run --ssh` beside the machine's reboots and tests"
    yield line(what, "s", [(whole, seconds_away(journal))], at_most(1.1))


def await_system(ssh: Words) -> None:
    for _ in range(100):
        try:
            run([*ssh, "systemctl is-system-running --wait || true"])
        except Failed:
            time.sleep(3)
        else:
            return
    raise Failed("the test machine did not start")


def seconds_away(journal: str) -> float:
    away, left = 0.0, None
    for entry in map(json.loads, journal.splitlines()):
        message, now = str(entry["MESSAGE"]), int(entry["__REALTIME_TIMESTAMP"]) / 1e6
        if message.startswith(SYSTEM_GOES_DOWN):
            left = now
        elif message.startswith(SYSTEM_IS_UP) and left is not None:
            away, left = away + now - left, None
    return away
