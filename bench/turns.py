"""What taking turns gains, and what it costs, beside one boot after the other."""

import contextlib
import csv
import io
import math
import multiprocessing
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lines import NO_TARGET, Target, at_most, count_line, interleave, line
from setting import Failed, Setting, seconds

TWINS = ("--variant", "a:", "b:")
PTI = ("--variant", "off:nopti", "on:pti=on")
BOOTS = 5
QUICK = ("--tests", "quick")
UNEQUAL_WORK = """
format = 1
name = "work"
files = "files"

[[setup]]
run = "read words </proc/cmdline; case $words in *=b*) echo 110;; *) echo 100;; esac >millions"

[[step]]
name = "loop"
run = "read millions <millions; exec ./countdown ${millions}000000"
"""
UNEQUAL_LOOP = (
    "loop:read words </proc/cmdline; case $words in *=b*) n=11200;; *) n=10000;; esac; "
    "i=0; while [ $i -lt $n ]; do i=$((i + 1)); done"
)


@dataclass
class Table:
    code: int
    rows: list[dict[str, str]]
    seconds: float
    source: Path

    def half_widths(self) -> list[float]:
        """In percent, ascending."""
        ends = [(row["ci_low"], row["ci_high"]) for row in self.rows if row["ci_low"]]
        return sorted(100 * (math.sqrt(float(high) / float(low)) - 1) for low, high in ends)

    def has(self, *verdicts: str) -> bool:
        return any(row["verdict"] in verdicts for row in self.rows)


def compare(setting: Setting, turns: str, seed: int, *options: str) -> Table:
    more = ["--turns", turns, "--seed", str(seed), "--format", "csv"]
    out, began = setting.fresh(), time.monotonic()
    words = setting.emulate(out, *options, *more)
    ran = subprocess.run(words, capture_output=True, text=True, check=False)
    if ran.returncode not in (0, 1, 6):
        raise Failed(f"`bootbench run` exited with {ran.returncode}: {ran.stderr[-500:]}")
    rows = list(csv.DictReader(io.StringIO(ran.stdout)))
    return Table(ran.returncode, rows, time.monotonic() - began, out)


def both(setting: Setting, rounds: int, *options: str) -> list[tuple[Table, Table]]:
    seeds = range(1, rounds + 1)
    return [
        (compare(setting, "on", seed, *options), compare(setting, "off", seed, *options))
        for seed in seeds
    ]


def width_line(what: str, pairs: list[tuple[Table, Table]], most: float) -> str:
    medians = [
        (statistics.median(ours.half_widths()), statistics.median(theirs.half_widths()))
        for ours, theirs in pairs
    ]
    is_met = statistics.median(ours for ours, _ in medians) <= most
    return line(what, "%", medians, Target(f"≤ {most:g}%", lambda _: is_met))


def idle(setting: Setting) -> Iterator[str]:
    pairs = both(setting, setting.rounds(5), *TWINS, *QUICK)
    yield width_line("Median half-width, `quick`, beside `--turns off`", pairs, 5)
    times = [(ours.seconds, theirs.seconds) for ours, theirs in pairs]
    yield line("Its time beside `--turns off`", "s", times, NO_TARGET)


def beside_released(setting: Setting) -> Iterator[str]:
    released = setting.released()

    def job(side: Setting) -> float:
        return seconds(side.emulate(side.fresh(), *PTI, "--tests", "unixbench.*"))

    pairs = interleave(setting.rounds(2), lambda: job(setting), lambda: job(released))
    yield line("The main job beside the release", "s", pairs, at_most(1.05))


def burst(seed: int) -> None:
    chance = random.Random(seed)
    while True:
        end = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < end:
            pass
        time.sleep(chance.expovariate(1))


@contextlib.contextmanager
def bursty_load() -> Iterator[None]:
    """For each CPU, a process that spins and sleeps, for a second on average."""
    seeds = range(multiprocessing.cpu_count())
    spinners = [multiprocessing.Process(target=burst, args=(seed,), daemon=True) for seed in seeds]
    for spinner in spinners:
        spinner.start()
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def loaded(setting: Setting) -> Iterator[str]:
    with bursty_load():
        pairs = both(setting, 1, *TWINS, *QUICK)
    yield width_line("The same beside a bursty load", pairs, 8)


def whole_suite(setting: Setting) -> Iterator[str]:
    widths = compare(setting, "on", 1, *TWINS).half_widths()
    for what, share, most in [("Median", 0.5, 6), ("Ninth decile of the", 0.9, 12)]:
        width = widths[math.ceil(share * len(widths)) - 1]
        met = "yes" if width <= most else "**no**"
        yield f"| {what} half-width, whole suite | {width:.1f} % | | | | 1 | ≤ {most}% | {met} |"


def planned_boots(setting: Setting, folder: Path) -> Table:
    """The table that the run would have given without a budget."""
    rows = setting.table("collect", folder)
    planned = setting.fresh()
    with planned.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"first_look": ""} for row in rows if int(row["block"]) <= BOOTS)
    return Table(0, setting.table("compare", planned), 0, planned)


def twins(setting: Setting) -> Iterator[str]:
    """Half of the runs go on under a gate's budget, after the boots that count for false alarms."""
    runs, options = setting.rounds(20), (*TWINS, *QUICK)
    gate = ("--fail-on-regression", "5", "--budget", "5m")
    gated = [compare(setting, "on", seed, *options, *gate) for seed in range(runs // 2)]
    passes, of = sum(table.code == 0 for table in gated), len(gated)
    what = "An unchanged kernel passes a 5% gate with a budget of 5 minutes"
    yield count_line(what, passes, of, "", "≥ 9 in 10", passes * 10 >= of * 9)
    tables = [planned_boots(setting, table.source) for table in gated]
    tables += [compare(setting, "on", seed, *options) for seed in range(of, runs)]
    alarms = sum(table.has("slower", "faster") for table in tables)
    what = "Tables with a false alarm"
    yield count_line(what, alarms, runs, "", "≤ 1 in 10", alarms * 10 <= runs)


def payload(setting: Setting) -> Iterator[str]:
    definition, runs = setting.work / "work.toml", setting.rounds(10)
    (setting.work / "files").mkdir()
    setting.compile("countdown.c", "-static").rename(setting.work / "files/countdown")
    definition.write_text(UNEQUAL_WORK)
    pairs = both(setting, runs, *TWINS, "--payload", str(definition), "--tests", "work.loop")
    ours, theirs = (sum(table.has("slower") for table in side) for side in zip(*pairs, strict=True))
    what, peer = "A payload's 10% more work is `slower`", f"{theirs} of {runs}"
    yield count_line(what, ours, runs, peer, "≥ 9 in 10", ours * 10 >= runs * 9)


def shell_loop(setting: Setting) -> Iterator[str]:
    runs, options = setting.rounds(6), [*TWINS, "--command", UNEQUAL_LOOP]
    tables = [compare(setting, "auto", seed, *options) for seed in range(1, runs + 1)]
    rows = [row for table in tables for row in table.rows if row["test"] == "command.loop"]
    found = sum(row["verdict"] == "slower" for row in rows)
    what = "A shell loop's 12% more work is `slower`"
    yield count_line(what, found, runs, "", "≥ 5 in 6", found * 6 >= runs * 5)


def bias(setting: Setting) -> Iterator[str]:
    options = (*PTI, *QUICK)
    ours = compare(setting, "on", 1, *options)
    boots = setting.rounds(40)
    theirs = compare(setting, "off", 1, *options, "--boots", str(boots))
    overlaps = sum(
        float(one["ci_low"]) <= float(other["ci_high"])
        and float(other["ci_low"]) <= float(one["ci_high"])
        for one, other in zip(ours.rows, theirs.rows, strict=True)
    )
    what = f"PTI's intervals that overlap those of `--turns off` with {boots} boots"
    yield count_line(what, overlaps, len(ours.rows), "", "≥ 13", overlaps >= 13)
    times = [(seconds_to_decide(ours), seconds_to_decide(theirs))]
    what = "Time until every row is decided or within ±5%, extrapolated"
    yield line(what, "s", times, Target("≤ 1/30", lambda ratio: ratio <= 1 / 30))


def seconds_to_decide(table: Table) -> float:
    """An interval narrows with the root of the time spent."""
    still_open = [row for row in table.rows if row["verdict"] == "inconclusive"]
    widest = max(replace(table, rows=still_open).half_widths(), default=0)
    return table.seconds * max(1, widest / 5) ** 2
