"""How `compare` grows with the number of boots, and `history` with the number of runs."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import records
from lines import at_most, interleave, line
from setting import Setting, run


def made_up_runs(setting: Setting, counts: list[int]) -> list[Path]:
    """Folders of two variants. Each boot is one real run of the whole suite, with noise added."""
    real = setting.fresh()
    setting.pinned([setting.bootbench, "host", "--copies", "1", "--time", "10ms", "--out", real])
    boot = records.read(next(real.glob("logs/*.log")).read_bytes())
    boot = [record for record in boot if "witness" not in record]
    tests = [record["test"] for record in boot if "value" in record.get("test", {})]
    values, noise = [test["value"] for test in tests], random.Random(1)
    folders = [setting.fresh() for _ in counts]
    for number in range(1, max(counts) + 1):
        boot[0]["start"]["role"]["variant"] = "ab"[number % 2]
        for test, value in zip(tests, values, strict=True):
            test["value"] = value * noise.lognormvariate(0, 0.03)
        log = records.write(number, boot)
        for folder, count in zip(folders, counts, strict=True):
            if number <= count:
                (folder / "logs").mkdir(parents=True, exist_ok=True)
                (folder / "logs" / f"{number:04}-a.log").write_text(log)
    return folders


def cost(setting: Setting, *arguments: str | Path) -> tuple[float, float]:
    """In seconds and MiB."""
    began = time.monotonic()
    said = run(["time", "-f", "%M", setting.bootbench, *arguments]).stderr
    return time.monotonic() - began, int(said.split()[-1]) / 1024


def compare(setting: Setting) -> Iterator[str]:
    folders = made_up_runs(setting, [1000, 100])
    many, few = (partial(cost, setting, "compare", folder) for folder in folders)
    both = interleave(setting.rounds(9), many, few)
    for index, (what, unit) in enumerate([("time", "s"), ("memory", "MiB")]):
        pairs = [(larger[index], smaller[index]) for larger, smaller in both]
        yield line(f"`compare`'s {what}, 1,000 boots beside 100", unit, pairs, at_most(12))


def history(setting: Setting) -> Iterator[str]:
    """Each run is a folder of five boots, drawn from 100 of one variant."""
    logs, random_ = sorted(made_up_runs(setting, [200])[0].glob("logs/*"))[::2], random.Random(1)
    runs = [setting.fresh() for _ in range(1000)]
    for folder in runs:
        (folder / "logs").mkdir(parents=True)
        for log in random_.sample(logs, 5):
            (folder / "logs" / log.name).hardlink_to(log)
    many, few = (partial(cost, setting, "history", "--format=html", *runs[:n]) for n in [1000, 100])
    both = interleave(setting.rounds(3), many, few)
    for index, (what, unit, limit) in enumerate([("time", "s", 30), ("memory", "MiB", 954)]):
        pairs = [(larger[index], smaller[index]) for larger, smaller in both]
        yield line(f"`history`'s {what}, 1,000 runs beside 100", unit, pairs, at_most(12))
        yield line("· beside its limit", unit, [(own, limit) for own, _ in pairs], at_most(1))
