"""What explaining costs, beside exact mode's run of the same tests."""

from collections.abc import Iterator

from lines import at_most, line
from setting import Setting, Words, seconds


def beside_exact(setting: Setting) -> Iterator[str]:
    """Both boot the two variants at once, as `explain` does by itself."""
    for tests, most in [("kernel.getppid", 2), ("quick", 3)]:
        pairs = []
        for _ in range(setting.rounds(3)):
            out = setting.fresh()
            options = f"--accel icount --jobs 2 --variant off:nopti on:pti=on --tests {tests}"
            kernel: Words = ["--kernel", setting.kernel]
            exact = seconds([setting.bootbench, "run", *kernel, *options.split(), "--out", out])
            pairs.append((seconds([setting.bootbench, "explain", out, "--tests", tests]), exact))
        yield line(f"Explaining `{tests}` beside its exact run", "s", pairs, at_most(most))
