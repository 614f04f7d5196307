"""What explaining costs: beside the release's flat profile, in a page, and for a debug package."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from counts import debians, linux_6_12
from lines import at_most, interleave, line
from setting import Failed, Setting, Words, run, seconds

MEBIBYTE = 1 << 20


def counted(setting: Setting, tests: str) -> Path:
    """From Linux 6.1 to 6.12, so that nearly every test has causes."""
    out, old = setting.fresh(), debians("--series", "6.1", "--flavour", "cloud")
    kernels: Words = ["--kernel", f"old={old}", f"new={linux_6_12()}"]
    options = ["--accel", "icount", "--jobs", "2", "--tests", tests]
    run([setting.bootbench, "run", *kernels, *options, "--out", out])
    return out


def explaining(setting: Setting, out: Path) -> float:
    shutil.rmtree(out / "profile", ignore_errors=True)
    return seconds([setting.bootbench, "explain", out, "--tests", "*"])


def beside_release(setting: Setting) -> Iterator[str]:
    """Each program explains a run of its own."""
    released = setting.released()

    def compared(tests: str, rounds: int) -> tuple[str, Path]:
        ours, theirs = counted(setting, tests), counted(released, tests)
        pairs = interleave(
            setting.rounds(rounds, 1),
            lambda: explaining(setting, ours),
            lambda: explaining(released, theirs),
        )
        return line(f"Explaining `{tests}` beside the release", "s", pairs, at_most(1.5)), ours

    yield compared("kernel.create", 3)[0]
    yield compared("quick", 3)[0]
    of_all, out = compared("all", 1)
    yield of_all
    page = (out / "report.html").read_bytes()
    tests = page.count(b'<details class="explained"')
    what = f"The page for {tests} tests beside its limit"
    yield line(what, "MB", [(len(page) / 1e6, 5)], at_most(1))


def debug_package(setting: Setting) -> Iterator[str]:
    """From the start of `explain` until it has kept the lines. Only then does it boot."""
    folder, out = setting.fresh(), setting.fresh()
    folder.mkdir()
    package = shutil.copy(debians("--series", "6.1", "--flavour", "cloud", "--deb"), folder)
    run(["env", "-C", folder, "apt-get", "download", Path(package).name.split("_")[0] + "-dbg"])
    options = ["--accel", "icount", "--tests", "kernel.getppid"]
    run([setting.bootbench, "run", "--kernel", package, *options, "--out", out])
    began, quiet = time.monotonic(), subprocess.DEVNULL
    with subprocess.Popen([setting.bootbench, "explain", out], stdout=quiet, stderr=quiet) as child:
        while not any(out.glob("kernels/*.lines")):
            if child.poll() is not None:
                raise Failed("explain kept no source lines")
            time.sleep(0.05)
        spent, status = time.monotonic() - began, Path(f"/proc/{child.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / MEBIBYTE
    what = "Reading the source lines of Debian's debug package"
    yield f"| {what} | {spent:.1f} s, {peak:.0f} MiB | | | | 1 | | |"
