"""What watching two CPUs costs, whether its verdicts hold, and whether real CPUs agree."""

import csv
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import counts
from lines import NO_TARGET, at_most, count_line, interleave, line
from setting import SOURCES, Setting, run

CASES = "will-it-scale.*"
UNIT = "shared/op"
# The least change of a figure that gets a verdict.
SOME_SHARING = 0.5
# A test scales if its copies together do this share of what they would do alone.
SCALING = 0.85


def beside_counting(setting: Setting) -> Iterator[str]:
    def cost(*options: str) -> list[float]:
        counting = counts.counting(setting, setting.fresh(), counts.linux_6_12(), CASES)
        said = run(["time", "-f", "%e %U %M", *counting, *options]).stderr
        return [float(word) for word in said.split()[-3:]]

    pairs = interleave(setting.rounds(3, 1), lambda: cost("--sharing"), cost)
    times = [(ours[0], theirs[0]) for ours, theirs in pairs]
    yield line(f"`{CASES}` with `--sharing`, beside its exact run", "s", times, at_most(2))
    times = [(ours[1], theirs[1]) for ours, theirs in pairs]
    yield line("· the same in CPU time", "s", times, NO_TARGET)
    memory = [(2 * ours[2] / 1024, 2048.0) for ours, _ in pairs]
    yield line("· twice its largest process beside the limit", "MiB", memory, at_most(1))


def harmless(setting: Setting) -> Iterator[str]:
    kinds: list[counts.Change] = ["word", "selection", "padding", "selection"]
    tables = counts.harmless_tables(setting, CASES, kinds, setting.rounds(20), 2, "--sharing")
    yield from counts.verdict_lines(f"`{CASES}` with `--sharing` at 2%", tables, 100)
    rows = [row for table in tables for row in table if row["unit"] == UNIT]
    undecided = sum(row["verdict"] == "inconclusive" for row in rows)
    yield count_line("· of those, rows of sharing", undecided, len(rows), "", "", True)


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values get the mean of their ranks."""
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def agreement(what: str, rows: counts.Rows, scaling: dict[str, float]) -> Iterator[str]:
    """`rows` are those of a run with `--sharing`. `scaling` is 1 where copies lose nothing."""

    def figures(unit: str) -> dict[str, float]:
        found = (row for row in rows if row["unit"] == unit and row["status"] == "ok")
        return {row["test"]: float(row["value"]) for row in found}

    shared, work = figures(UNIT), figures("insn/op")
    tests = [test for test in scaling if test in shared and test in work]
    losses = ranks([1 - scaling[test] for test in tests])
    for name, values in [
        ("`shared/op`", [shared[test] for test in tests]),
        ("`shared/op` over `insn/op`", [shared[test] / work[test] for test in tests]),
    ]:
        correlation = statistics.correlation(ranks(values), losses)
        lead = f"Rank correlation of {name} with {what}"
        yield f"| {lead} | {correlation:.2f} | | | | {len(tests)} | | |"
    for test in tests:
        if (shared[test] >= SOME_SHARING) == (scaling[test] >= SCALING):
            sharing = f"{shared[test]:.2f} {UNIT} in {work[test]:,.0f} instructions"
            yield f"| · `{test}` disagrees | {sharing} | {scaling[test]:.0%} | | | | | |"


def beside_host(setting: Setting) -> Iterator[str]:
    """The guest has Debian's newest kernel, and AppArmor only if this machine has."""
    efficiencies: dict[str, list[float]] = {}
    for _ in range(setting.rounds(5)):
        out = setting.fresh()
        options = ["--tests", CASES, "--copies", "1,2", "--time", "200ms"]
        run([setting.bootbench, "host", *options, "--out", out], TMPDIR=str(setting.work))
        rows = [row for row in setting.table("collect", out) if row["status"] == "ok"]
        alone = {row["test"]: float(row["value"]) for row in rows if row["copies"] == "1"}
        for row in rows:
            if row["copies"] == "2":
                efficiency = float(row["value"]) / 2 / alone[row["test"]]
                efficiencies.setdefault(row["test"], []).append(efficiency)
    scaling = {test: statistics.median(values) for test, values in efficiencies.items()}
    words = "" if Path("/proc/self/attr/apparmor").exists() else "apparmor=0"
    kernel = counts.debians("--suite", "sid", "--flavour", "cloud")
    rows = setting.table("collect", counts.count(setting, kernel, CASES, words, "--sharing"))
    yield from agreement("the loss of two copies on this machine", rows, scaling)


def beside_raspberry_pi(setting: Setting) -> Iterator[str]:
    """The published figures are of Linux 4.9 without AppArmor; Debian's oldest is 5.10."""
    with (SOURCES.parent / "examples/raspberry-pi.csv").open() as published:
        rows = [row for row in csv.DictReader(published) if row["variant"] == "4.9.68"]
    rates = {(row["test"], row["copies"]): float(row["value"]) for row in rows}
    scaling = {test: rates[test, "4"] / 4 / rates[test, "1"] for test, _ in rates}
    run([SOURCES.parent / "scripts/cross.sh", "aarch64"])
    kernel = counts.debians("--suite", "bullseye", "--arch", "arm64", "--flavour", "cloud")
    out = counts.count(setting, kernel, "unixbench.*", "apparmor=0", "--sharing")
    what = "the loss of four copies on a Raspberry Pi"
    yield from agreement(what, setting.table("collect", out), scaling)
