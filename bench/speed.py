"""How soon an emulated answer comes, and where a guest's time goes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import debian
import records
from lines import NO_TARGET, Target, at_most, interleave, line
from setting import Failed, Setting, Words, run

# Two runs of UnixBench, which takes this long on any machine.
BY_HAND = 2 * 28 * 60


def main_job(setting: Setting) -> Iterator[str]:
    def seconds() -> float:
        out, began = setting.fresh(), time.monotonic()
        run(setting.emulate(out, "--variant", "off:nopti", "on:pti=on", "--tests", "unixbench.*"))
        took = time.monotonic() - began
        verdicts = {row["test"]: row["verdict"] for row in setting.table("compare", out)}
        if {verdicts["unixbench.syscall"], verdicts["unixbench.pipe"]} != {"slower"}:
            raise Failed(f"system calls and pipes were not decided: {verdicts}")
        return took

    pairs = [(seconds(), BY_HAND) for _ in range(setting.rounds(3))]
    target = Target("≤ 1/30 (112 s)", lambda ratio: ratio <= 1 / 30)
    yield line("2 variants × 5 boots beside UnixBench's 2 × 28 minutes", "s", pairs, target)


def timed_lines(words: Words) -> Iterator[tuple[float, bytes]]:
    """Each line that a program prints and when, then an empty one for its end."""
    began = time.monotonic()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as process:
        for text in process.stdout or []:
            yield time.monotonic() - began, text
    if process.returncode != 0:
        raise Failed(f"`{' '.join(map(str, words))}` exited with {process.returncode}")
    yield time.monotonic() - began, b""


def first_sample(setting: Setting) -> Iterator[str]:
    def ours() -> float:
        out, began, took = setting.fresh(), time.monotonic(), None
        words = setting.emulate(out, "--tests", "kernel.getppid", "--boots", "1")
        quiet = subprocess.DEVNULL
        with subprocess.Popen(words, stdout=quiet, stderr=quiet) as process:
            while took is None and process.poll() is None:
                time.sleep(0.02)
                if has_result(out):
                    took = time.monotonic() - began
        if took is None or process.returncode != 0:
            raise Failed(f"`bootbench run` exited with {process.returncode}")
        return took

    kernel = debian.kernel_with_module_index(setting)

    def theirs() -> float:
        options = "--disable-kvm --cpus 1 --memory 512M --exec".split()
        words: Words = ["vng", "--run", kernel, "--qemu-opts=-cpu Nehalem", *options, "echo ready"]
        # It needs a root with udev, which a container lacks.
        if root := debian.root(setting):
            words = [*words, "--root", root, "--cwd", root, "--user", "root"]
        lines = list(timed_lines(["timeout", "300", *words]))
        for at, text in lines:
            if text.strip() == b"ready":
                return at
        raise Failed(f"virtme-ng did not run the command: {lines}")

    pairs = interleave(setting.rounds(5), ours, theirs)
    yield line("Command to first result beside virtme-ng's `echo`", "s", pairs, at_most(0.5))


def has_result(folder: Path) -> bool:
    try:
        return any(b"{^test^" in log.read_bytes() for log in folder.glob("logs/*"))
    except FileNotFoundError:
        # The log has just got its final name.
        return True


def overhead(setting: Setting) -> Iterator[str]:
    initramfs = setting.fresh()
    run([setting.bootbench, "initramfs", "--out", initramfs])
    size = [(initramfs.stat().st_size / 2**20, 2.0)]
    yield line("Initramfs beside its limit", "MiB", size, at_most(1))

    def emulated() -> dict[str, float]:
        lines = list(timed_lines(setting.qemu(initramfs, "")))
        ended = next(at for at, text in lines if b"{^end^" in text)
        return shares(records.read(b"".join(text for _, text in lines)), lines[-1][0] - ended)

    def native() -> dict[str, float]:
        out = setting.fresh()
        setting.pinned([setting.bootbench, "host", "--copies", "1", "--out", out])
        return shares(records.read(next(out.glob("logs/*.log")).read_bytes()), 0)

    under_a_fifth = Target("< 0.2", lambda ratio: ratio < 0.2)
    both = interleave(setting.rounds(2), emulated, native)
    for where, runs in zip(["emulated", "under `host`"], zip(*both, strict=True), strict=True):
        for part in runs[0]:
            pairs = [(parts[part], parts["all"]) for parts in runs]
            if part == "other":
                what = f"Time not measuring beside all of the suite's, {where}"
                yield line(what, "s", pairs, under_a_fifth)
            elif part != "all" and where == "emulated":
                yield line(f"· {part}", "s", pairs, NO_TARGET)


def shares(boot: list[dict[str, Any]], leaving: float) -> dict[str, float]:
    """Seconds. `leaving` is the time from the end record to power-off."""
    elapsed = next(record["end"]["elapsed_ms"] for record in boot if "end" in record) / 1e3
    tests = [record["test"] for record in boot if "noise" in record.get("test", {})]
    # All rows of a cyclictest run share its time, which is the usual 200 ms.
    tests = [test for test in tests if "samples" in test or test["test"].endswith("max")]
    timed = [sum(ns for _, ns in test.get("samples", [[(0, 2e8)]])[0]) / 1e9 for test in tests]
    untimed = [test["noise"]["wall_us"] / 1e6 - own for test, own in zip(tests, timed, strict=True)]
    usual = sum(min(seconds, sorted(untimed)[len(untimed) // 2]) for seconds in untimed)
    return {
        "all": elapsed + leaving,
        "other": elapsed + leaving - sum(timed),
        "starting and warming up a median test": usual,
        "beyond that: files, working sets and slow operations": sum(untimed) - usual,
        "between tests: cleaning up and sending results": elapsed - sum(timed) - sum(untimed),
        "sending all again, and powering off": leaving,
    }
