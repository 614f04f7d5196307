"""Whether the tests do the same work as PID 1 as on a running system."""

from collections.abc import Iterator
from dataclasses import replace

import debian
from counts import SUITE, linux_6_12, side_by_side
from lines import count_line
from setting import Setting, Words, run

# A nanosecond is then one instruction, so the timed values of both guests are free of noise.
COUNTING = ["-icount", "shift=0,sleep=off", "-rtc", "clock=vm"]
OPTIONS = f"--tests {SUITE} --time 20ms"
TOLERANCE = 0.05


def beside_debian(setting: Setting) -> Iterator[str]:
    setting = replace(setting, kernel=linux_6_12())
    root = debian.root(setting)
    if root is None:
        yield "| The stock Debian guest: not run, since debootstrap needs root | | | | | | | |"
        return
    ours, disk = setting.fresh(), debian.disk(setting, root, OPTIONS, in_root_cgroup=True)
    run([setting.bootbench, "initramfs", *OPTIONS.split(), "--out", ours])
    drive = f"file={disk},format=raw,if=virtio,snapshot=on"
    guests: list[Words] = [
        setting.qemu(ours, "nolapic_timer", "1G"),
        [*setting.qemu(debian.initramfs(setting), "nolapic_timer", "1G"), "-drive", drive],
    ]

    def boot(qemu: Words) -> dict[str, float]:
        log = setting.fresh()
        log.write_text(run([*qemu, *COUNTING]).stdout)
        return {row["test"]: row["value"] for row in setting.measurements(log)}

    alone, stock = side_by_side(boot, guests)
    ratios = {test: value / stock[test] for test, value in alone.items() if stock.get(test)}
    apart = [f"{test} {ratio:.3f}" for test, ratio in ratios.items() if abs(ratio - 1) > TOLERANCE]
    what = f"Rows within 5% of a stock Debian guest's, `{SUITE}`"
    yield count_line(
        what, len(ratios) - len(apart), len(ratios), ", ".join(apart), "all", not apart
    )
