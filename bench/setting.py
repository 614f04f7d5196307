"""The programs and files that the benchmarks use, and how they run them."""

import csv
import io
import itertools
import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

Words = Sequence[str | Path]
SOURCES = Path(__file__).parent


class Failed(Exception):
    """A program did not give its figure."""


def run(words: Words, **variables: str) -> subprocess.CompletedProcess[str]:
    ran = subprocess.run(
        words,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if ran.returncode != 0:
        command = " ".join(map(str, words))
        raise Failed(f"`{command}` exited with {ran.returncode}: {ran.stderr[-500:]}")
    return ran


def seconds(words: Words) -> float:
    began = time.monotonic()
    run(words)
    return time.monotonic() - began


@dataclass
class Setting:
    bootbench: Path
    kernel: Path
    """An image in an unpacked package."""
    cache: Path
    work: Path
    """In memory, as the guest's files are."""
    unixbench: Path | None
    will_it_scale: Path | None
    effort: float
    names: "itertools.count[int]" = field(default_factory=itertools.count)

    def rounds(self, usual: int, least: int = 2) -> int:
        return max(least, round(usual * self.effort))

    def fresh(self) -> Path:
        return self.work / str(next(self.names))

    def compile(self, source: str, *flags: str) -> Path:
        built = self.fresh()
        run(["gcc", "-O2", *flags, "-o", built, SOURCES / source])
        return built

    def pinned(self, words: Words, **variables: str) -> subprocess.CompletedProcess[str]:
        cpu = str(max(os.sched_getaffinity(0)))
        return run(["taskset", "-c", cpu, *words], TMPDIR=str(self.work), **variables)

    def host(self, tests: str, time: str) -> dict[str, float]:
        """The values of `bootbench host` on one CPU, by test."""
        out = self.fresh()
        options = ["--tests", tests, "--copies", "1", "--time", time]
        self.pinned([self.bootbench, "host", *options, "--out", out])
        return {row["test"]: float(row["value"]) for row in self.table("collect", out)}

    def emulate(self, out: Path, *options: str) -> Words:
        kernel: Words = ["--kernel", self.kernel, "--accel", "tcg"]
        return [self.bootbench, "run", *kernel, *options, "--out", out]

    def qemu(self, initramfs: Path, cmdline: str, memory: str = "512M") -> Words:
        """The machine that `bootbench run` emulates, with its console on standard output."""
        machine = "-nodefaults -no-reboot -display none -nic none -serial stdio -accel tcg"
        return [
            *f"timeout 900 qemu-system-x86_64 {machine} -cpu Nehalem -m {memory}".split(),
            *("-kernel", self.kernel, "-initrd", initramfs),
            *("-append", f"console=ttyS0 panic=-1 quiet {cmdline}"),
        ]

    def released(self) -> "Setting":
        script = SOURCES.parent / "scripts/compat.sh"
        return replace(self, bootbench=Path(run([script, "--released"]).stdout.strip()))

    def table(self, command: str, *words: str | Path) -> list[dict[str, str]]:
        text = run([self.bootbench, command, *words, "--format", "csv"]).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def measurements(self, source: Path) -> list[dict[str, Any]]:
        """Those that have a value, of the one boot in `source`."""
        results = json.loads(run([self.bootbench, "collect", source, "--format", "json"]).stdout)
        (boot,) = results["variants"][0]["boots"]
        return [row for row in boot["measurements"] if row["status"] == "ok"]
