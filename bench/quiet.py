"""The same tests as PID 1 and under systemd, on one kernel and one emulated machine."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import debian
from lines import Target, interleave, line
from setting import Setting, run

# Each is one process, and so causes no switch of its own.
NAMES = ["dhry2reg", "whetstone-double", "fsbuffer", "fstime", "fsdisk", "pipe", "syscall"]
TESTS = ",".join(["kernel.getppid", *(f"unixbench.{name}" for name in NAMES)])
LESS = Target("< 1", lambda ratio: ratio < 1)

Boot = list[dict[str, Any]]


def noise(setting: Setting) -> Iterator[str]:
    root = debian.root(setting)
    if root is None:
        yield "| The systemd guest: not run, since debootstrap needs root | | | | | | | |"
        return
    initramfs, disk = debian.initramfs(setting), debian.disk(setting, root, f"--tests {TESTS}")

    def alone() -> Boot:
        out = setting.fresh()
        run(setting.emulate(out, "--tests", TESTS, "--boots", "1"))
        return setting.measurements(out)

    def under_systemd() -> Boot:
        log, drive = setting.fresh(), f"file={disk},format=raw,if=virtio,snapshot=on"
        log.write_text(run([*setting.qemu(initramfs, ""), "-drive", drive]).stdout)
        return setting.measurements(log)

    both = interleave(setting.rounds(6), alone, under_systemd)
    for what, key, unit in [
        ("Interrupts", "irqs", "/s"),
        ("Involuntary switches", "preempted", "/s"),
        ("Other tasks' CPU time", "others_us", "µs/s"),
    ]:
        pairs = [(rate(ours, key), rate(theirs, key)) for ours, theirs in both]
        yield line(f"{what} beside a systemd guest", unit, pairs, LESS)
    ours, theirs = (deviations(list(side)) for side in zip(*both, strict=True))
    what = f"Deviation between {len(both)} boots beside a systemd guest (a round is a test)"
    yield line(what, "%", list(zip(ours, theirs, strict=True)), LESS)


def rate(boot: Boot, key: str) -> float:
    seconds = sum(test["noise"]["wall_us"] for test in boot) / 1e6
    return float(sum(test["noise"][key] for test in boot) / seconds)


def deviations(boots: list[Boot]) -> list[float]:
    by_test = zip(*boots, strict=True)
    return [100 * statistics.stdev(math.log(row["value"]) for row in rows) for rows in by_test]
