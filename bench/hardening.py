"""What a price list takes beside its boots."""

import tomllib
from collections.abc import Iterator

import counts
from lines import at_most, line
from setting import Setting, Words, seconds

TESTS = "kernel.*"


def beside_plain_runs(setting: Setting) -> Iterator[str]:
    """The peer runs the variants that the attribution chose, so it always comes second."""
    counting: Words = ["--kernel", counts.linux_6_12(), "--accel", "icount", "--tests", TESTS]
    pairs = []
    for _ in range(setting.rounds(2, 1)):
        bill = setting.fresh()
        attribute: Words = [setting.bootbench, "attribute", "--of", "hardening"]
        ours = seconds([*attribute, *counting, "--out", bill])
        plan = tomllib.loads((bill / "plan.toml").read_text())
        variants = [f"{variant['name']}:{variant['cmdline']}" for variant in plan["variant"]]
        plain: Words = [setting.bootbench, "run", "--variant", *variants]
        pairs.append((ours, seconds([*plain, *counting, "--out", setting.fresh()])))
    what = f"`attribute --of hardening`, counted, on `{TESTS}`, beside a `run` of its variants"
    yield line(what, "s", pairs, at_most(1.2))
