"""Measures two sides in turn, and words the result as a line of the table."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Figure = TypeVar("Figure")
HEADING = (
    "| What | bootbench | Peer | Ratio | Spread | Rounds | Target | Met |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- |"
)


@dataclass(frozen=True)
class Target:
    words: str
    holds: Callable[[float], bool] | None


WITHIN_TEN_PERCENT = Target("0.9 to 1.1", lambda ratio: 0.9 <= ratio <= 1.1)
NO_TARGET = Target("", None)


def at_most(limit: float) -> Target:
    return Target(f"≤ {limit:g}", lambda ratio: ratio <= limit)


def interleave(
    rounds: int, ours: Callable[[], Figure], theirs: Callable[[], Figure]
) -> list[tuple[Figure, Figure]]:
    """Each side goes first in every other round, so that drift favours neither."""
    pairs = []
    for number in range(rounds):
        if number % 2 == 0:
            pairs.append((ours(), theirs()))
        else:
            first = theirs()
            pairs.append((ours(), first))
    return pairs


def spread(values: Sequence[float]) -> tuple[float, float]:
    """The median's 95% interval, by ranks. For fewer than 9 values that is their range."""
    count, ordered = len(values), sorted(values)
    outside, chance = 0, 2.0**-count
    while (chance := chance + math.comb(count, outside + 1) / 2**count) <= 0.025:
        outside += 1
    return ordered[outside], ordered[-1 - outside]


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def line(what: str, unit: str, pairs: Sequence[tuple[float, float]], target: Target) -> str:
    """The ratio is the median of each round's own, ours over the peer's."""
    ratios = [ours / theirs if theirs else math.inf for ours, theirs in pairs]
    ratio = statistics.median(ratios)
    sides = [f"{figure(statistics.median(side))} {unit}" for side in zip(*pairs, strict=True)]
    cells = [
        what,
        *sides,
        f"{ratio:.3f}",
        "{:.3f} to {:.3f}".format(*spread(ratios)) if len(pairs) > 1 else "",
        str(len(pairs)),
        target.words,
        "" if target.holds is None else "yes" if target.holds(ratio) else "**no**",
    ]
    return f"| {' | '.join(cells)} |"


def count_line(what: str, found: int, of: int, peer: str, target: str, is_met: bool) -> str:
    met = "" if not target else "yes" if is_met else "**no**"
    return f"| {what} | {found} of {of} | {peer} | | | {of} | {target} | {met} |"
