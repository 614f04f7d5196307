"""What a price list takes beside its boots."""

import re
import time
from collections.abc import Iterator

import counts
from lines import at_most, line
from setting import Setting, Words, run

TESTS = "kernel.*"


def beside_plain_runs(setting: Setting) -> Iterator[str]:
    """Plain runs would make the very same boots, so the peer is the time of those alone."""
    options: Words = ["--kernel", counts.linux_6_12(), "--accel", "icount", "--tests", TESTS]
    pairs = []
    for _ in range(setting.rounds(2, 1)):
        attribute: Words = [setting.bootbench, "attribute", "--of", "hardening", *options]
        began = time.monotonic()
        said = run([*attribute, "--out", setting.fresh()]).stderr
        boots = re.findall(r"^boot \S+ \((?!probe\))\S+ took ([0-9.]+) s", said, re.MULTILINE)
        pairs.append((time.monotonic() - began, sum(map(float, boots))))
    what = f"`attribute --of hardening`, counted, on `{TESTS}`, beside its variants' boots"
    yield line(what, "s", pairs, at_most(1.2))
