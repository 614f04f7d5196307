"""Our cases beside those of a will-it-scale that the user has built: their calls and rates."""

import os
import re
import signal
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lines import WITHIN_TEN_PERCENT, interleave, line
from setting import Failed, Setting, Words, run

FAMILY = "will-it-scale."
CALL = re.compile(r"^(\d+) +(\w+)\(")


def cases(setting: Setting) -> Iterator[tuple[str, Path]]:
    """Each of our ids, with the original's program."""
    if setting.will_it_scale is None:
        raise Failed("give --will-it-scale DIR")
    for test in re.findall(rf"^{FAMILY}\S+", run([setting.bootbench, "list"]).stdout, re.MULTILINE):
        case, _, threads = test.removeprefix(FAMILY).partition(".")
        yield test, setting.will_it_scale / f"{case}_{threads or 'processes'}"


def second_total(program: Path, *tracer: str | Path) -> float:
    """The original prints its operations each second. The first holds its set-up."""
    words = [*tracer, "stdbuf", "-oL", program, "-t", "1", "-s", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, process_group=0) as original:
        try:
            totals = (said.split("total:")[1] for said in original.stdout or [] if "total:" in said)
            return [float(next(totals)) for _ in range(2)][1]
        finally:
            os.killpg(original.pid, signal.SIGTERM)


def their_calls(setting: Setting, program: Path) -> dict[str, float]:
    trace = setting.fresh()
    operations = second_total(program, "strace", "-fqq", "-I1", "-o", trace)
    lines = trace.read_text().splitlines()
    first, second = [at for at, said in enumerate(lines) if 'write(1, "min:' in said][:2]
    found = (call.groups() for call in map(CALL.match, lines[first:second]) if call)
    calls = Counter(name for task, name in found if task != lines[first].split()[0])
    return {name: count / operations for name, count in calls.items()}


def our_calls(setting: Setting, test: str) -> dict[str, float]:
    folder, trace, operations = setting.fresh() / "copy", setting.fresh(), 1028
    folder.mkdir(parents=True)
    probe: Words = [setting.bootbench.with_name("bootbench-init"), "helper", "probe-calls", test]
    run(["env", "-C", folder, "strace", "-fqq", "-o", trace, *probe, str(operations)])
    timed = trace.read_text().split("batch-begins")[1].split("batch-ends")[0].splitlines()[1:-1]
    calls = Counter(call[2] for call in map(CALL.match, timed) if call)
    return {name: count / operations for name, count in calls.items()}


def calls(setting: Setting) -> Iterator[str]:
    alike, every = 0, list(cases(setting))
    for test, program in every:
        own, theirs = our_calls(setting, test), their_calls(setting, program)
        if all(abs(own.get(name, 0) - theirs.get(name, 0)) < 0.02 for name in own | theirs):
            alike += 1
        else:
            yield f"| `{test}`'s calls | {own} | {theirs} | | | 1 | the same | **no** |"
    what = "Cases with the original's system calls per operation, by name"
    met = "yes" if alike == len(every) else "**no**"
    yield f"| {what} | {alike} of {len(every)} | | | | 1 | all | {met} |"


def rates(setting: Setting) -> Iterator[str]:
    """The original runs on the first CPU, with its files in /tmp. Only misses get a line."""

    def ours(test: str) -> float:
        out = setting.fresh()
        options = ["--tests", test, "--cpu-list", "0", "--copies", "1", "--time", "500ms"]
        run([setting.bootbench, "host", *options, "--out", out], TMPDIR="/tmp")
        return float(setting.table("collect", out)[0]["value"])

    ratios = []
    for test, program in cases(setting):
        theirs = partial(second_total, program)
        pairs: list[tuple[float, float]] = []
        # A miss gets more rounds, to tell it from the host's noise.
        for rounds in [1, 2, setting.rounds(6)]:
            pairs += interleave(rounds, partial(ours, test), theirs)
            ratio = statistics.median(own / other for own, other in pairs)
            if 0.9 <= ratio <= 1.1:
                break
        else:
            yield line(f"`{test}` beside the original", "ops/s", pairs, WITHIN_TEN_PERCENT)
        ratios.append(ratio)
    within = sum(0.9 <= ratio <= 1.1 for ratio in ratios)
    figures = f"{statistics.median(ratios):.3f} | {min(ratios):.3f} to {max(ratios):.3f}"
    met = "yes" if within == len(ratios) else "**no**"
    what = "Cases within 10% of the original's rate"
    yield f"| {what} | {within} of {len(ratios)} | | {figures} | | all | {met} |"
