"""Whether exact mode's verdicts follow the change and nothing else, and what they cost."""

import itertools
import math
import os
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypeVar

import built_kernel
from lines import at_most, count_line, interleave, line
from setting import SOURCES, Setting, Words, run, seconds

Item = TypeVar("Item")
Result = TypeVar("Result")
Change = Literal["word", "selection", "padding"]
Rows = list[dict[str, str]]
SUITE = "all,will-it-scale.*"
FAMILIES = ["unixbench", "kernel", "sweep", "aim9", "bonnie", "will-it-scale"]
EARLIER = ["kernel.fork_big", "kernel.page_fault*", "bonnie.*", "kernel.*_round_trip"]
STRESSORS = [f"stress-ng.{name}" for name in ["pipe", "fork", "mmap", "dentry", "futex"]]
SOME_PROGRAMS = [
    "hackbench.*,sockperf.*,redis.*",
    "fio.*,nginx.*",
    ",".join(["pgbench.*", "redis.*", *STRESSORS]),
]
SOME_CASES = [f"will-it-scale.{some}" for some in ["*1", "*2*", "*1.threads", "p*", "*3*"]]
PROGRAMS = ",".join(["server", *STRESSORS])
# Each test, and the number of a system call that it makes so often in an operation.
PLANTS = {
    "kernel.fork": (61, 1),
    "kernel.pipe_round_trip": (1, 2),
    "redis.get": (1, 1),
    "kernel.getppid": (110, 1),
    "kernel.open": (3, 1),
    "kernel.mmap": (9, 1),
    "kernel.exec": (59, 1),
    "kernel.create": (3, 1),
    "will-it-scale.brk1": (12, 1),
    "memory.mprotect_400k": (10, 1),
}


def debians(*options: str) -> Path:
    return Path(run([SOURCES.parent / "scripts/fetch-kernel.sh", *options]).stdout.strip())


def linux_6_12() -> Path:
    return debians("--series", "6.12", "--flavour", "cloud")


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Counts do not mind company."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def counting(setting: Setting, out: Path, kernel: Path, tests: str, words: str = "") -> Words:
    options = ["--accel", "icount", "--variant", f"k:{words}", "--tests", tests]
    return [setting.bootbench, "run", "--kernel", kernel, *options, "--out", out]


def count(setting: Setting, kernel: Path, tests: str, words: str = "", *options: str) -> Path:
    out = setting.fresh()
    run([*counting(setting, out, kernel, tests, words), *options])
    return out


def compare(setting: Setting, old: Path, new: Path, threshold: float) -> Rows:
    return setting.table("compare", f"old={old}", f"new={new}", "--threshold", str(threshold))


def other_selection(tests: str, number: int) -> str:
    """The suite without one family, or some of the others after some of the kernel's tests."""
    if tests != SUITE:
        some = SOME_PROGRAMS if tests == PROGRAMS else SOME_CASES
        return f"{EARLIER[number % len(EARLIER)]},{some[number % len(some)]}"
    left_out = FAMILIES[number // 3 % (len(FAMILIES) - 1)]
    return ",".join(f"{family}.*" for family in FAMILIES if family != left_out)


def harmless_tables(
    setting: Setting,
    tests: str,
    kinds: Sequence[Change],
    changes: int,
    threshold: float,
    *options: str,
) -> list[Rows]:
    """The `kinds` take turns. Padding is for a built kernel, and the others for Debian's."""
    stock, runs = linux_6_12(), []
    for number, kind in zip(range(1, changes + 1), itertools.cycle(kinds)):
        if kind == "padding":
            runs.append((built_kernel.kernel(setting, 8 * number), tests, ""))
        elif kind == "word":
            runs.append((stock, tests, f"nothing={'x' * number}"))
        else:
            runs.append((stock, other_selection(tests, number), ""))
    baselines = [(stock, tests, ""), (built_kernel.kernel(setting), tests, "")]
    on_stock, on_built, *changed = side_by_side(
        lambda it: count(setting, *it, *options), baselines + runs
    )
    return [
        compare(setting, on_stock if kernel == stock else on_built, folder, threshold)
        for (kernel, _, _), folder in zip(runs, changed, strict=True)
    ]


def verdict_lines(what: str, tables: Sequence[Rows], most_open: float) -> Iterator[str]:
    def named(rows: Rows, *verdicts: str) -> list[str]:
        return [row["test"] for row in rows if row["verdict"] in verdicts]

    alarms = [names for rows in tables if (names := named(rows, "slower", "faster"))]
    tests = ", ".join(sorted({name for names in alarms for name in names}))
    lead = f"Harmless changes with a `slower` or `faster` row, {what}"
    yield count_line(lead, len(alarms), len(tables), tests, "≤ 1", len(alarms) <= 1)
    rows = [row for table in tables for row in table]
    undecided = len(named(rows, "inconclusive"))
    often = Counter(named(rows, "inconclusive")).most_common()
    tests = ", ".join(f"{name} {times}" for name, times in often)
    lead, target = "· their rows that are `inconclusive`", f"≤ {most_open:g}%"
    is_met = 100 * undecided <= most_open * len(rows)
    yield count_line(lead, undecided, len(rows), tests, target, is_met)


def harmless(setting: Setting) -> Iterator[str]:
    tables = harmless_tables(
        setting, SUITE, ["word", "selection", "padding"], setting.rounds(20), 0.5
    )
    yield from verdict_lines(f"`{SUITE}` at 0.5%", tables, 5)


def harmless_to_programs(setting: Setting) -> Iterator[str]:
    # All of the programs take ten minutes, so half of the changes count only some.
    kinds: list[Change] = ["word", "selection", "padding", "selection", "word", "padding"]
    kinds += ["word", "selection", "selection", "selection"]
    tables = harmless_tables(setting, PROGRAMS, kinds, setting.rounds(10), 1)
    yield from verdict_lines("`server` and five stressors at 1%", tables, 20)


def plants(setting: Setting) -> Iterator[str]:
    kernel = built_kernel.kernel(setting)
    clean = count(setting, kernel, ",".join(PLANTS))
    values = {row["test"]: float(row["value"]) for row in setting.table("collect", clean)}

    def planted(test: str) -> Path:
        call, calls = PLANTS[test]
        words = built_kernel.plant_words(call, values[test] / 100 / calls)
        return count(setting, kernel, test, words)

    rows = [compare(setting, clean, out, 0.5)[0] for out in side_by_side(planted, PLANTS)]
    missed = [row["test"] for row in rows if row["verdict"] != "slower"]
    is_met = len(missed) <= 1 and not set(missed) & set(list(PLANTS)[:3])
    what, found = "Plants of 1% that are `slower` at 0.5%", len(rows) - len(missed)
    yield count_line(what, found, len(rows), ", ".join(missed), "≥ 9", is_met)


def layouts(setting: Setting) -> Iterator[str]:
    """The peer is further boots, each with a seed of its own."""
    tests, boots = ["will-it-scale.brk1", "will-it-scale.mmap2"], setting.rounds(20)
    kernels = [linux_6_12(), debians("--suite", "sid")]

    def boot(which: tuple[Path, int]) -> Path:
        return count(setting, which[0], ",".join(tests), f"bootbench.seed={which[1]}")

    old, new = (side_by_side(boot, [(it, seed) for seed in range(boots + 1)]) for it in kernels)

    def mean(folders: list[Path], test: str) -> float:
        rows = [row for folder in folders for row in setting.measurements(folder)]
        return statistics.fmean(row["value"] for row in rows if row["test"] == test)

    for row in compare(setting, old[0], new[0], 0.5):
        theirs = mean(new[1:], row["test"]) / mean(old[1:], row["test"])
        # The peer's counts include their spelling.
        whole = float(row["value"]) / float(row["baseline_value"])
        low, high = (float(row[end]) * whole / float(row["ratio"]) for end in ["ci_low", "ci_high"])
        is_met = low <= theirs <= high and math.copysign(1, theirs - 1) == (
            1 if row["verdict"] == "slower" else -1
        )
        what = f"`{row['test']}`, the newest over 6.12, beside the mean of {boots} boots"
        cells = [what, f"{whole:.3f}", f"{theirs:.3f}", "", f"{low:.3f} to {high:.3f}", str(boots)]
        yield f"| {' | '.join(cells)} | Within | {'yes' if is_met else '**no**'} |"


def repeats(setting: Setting) -> Iterator[str]:
    tests = "kernel.*,redis.get,stress-ng.pipe"
    folders = side_by_side(lambda _: count(setting, linux_6_12(), tests), range(2))
    first, again = ([row["value"] for row in setting.table("collect", it)] for it in folders)
    equal = sum(one == other for one, other in zip(first, again, strict=True))
    what = "Rows that are identical when a command is given twice"
    yield count_line(what, equal, len(first), "", "all", equal == len(first))


def speed(setting: Setting) -> Iterator[str]:
    kernel, released = linux_6_12(), setting.released()

    def beside_release(tests: str, rounds: int) -> list[tuple[float, float]]:
        def time(side: Setting) -> float:
            return seconds(counting(side, side.fresh(), kernel, tests))

        return interleave(setting.rounds(rounds, 1), lambda: time(setting), lambda: time(released))

    yield line("Counting `all` beside the release", "s", beside_release("all", 3), at_most(1.5))
    pairs = beside_release("kernel.getppid", 9)
    yield line("Counting one test beside the release", "s", pairs, at_most(0.7))

    def programs(accel: str) -> float:
        kernels: Words = ["--kernel", f"old={debians('--flavour', 'cloud')}", f"new={kernel}"]
        options = ["--tests", ",".join(["redis.get", *STRESSORS[:3]]), "--accel", accel]
        return seconds([setting.bootbench, "run", *kernels, *options, "--out", setting.fresh()])

    pairs = interleave(setting.rounds(2, 1), lambda: programs("icount"), lambda: programs("tcg"))
    what = "Counting `redis.get` and three stressors on two kernels, beside timing them"
    yield line(what, "s", pairs, at_most(0.5))
