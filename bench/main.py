"""Measures bootbench beside its peers, and prints a Markdown table. See scripts/bench.sh."""

import argparse
import sys
import tempfile
from pathlib import Path

import counts
import explaining
import hardening
import installed
import likeness
import originals
import programs
import quiet
import scaling
import series
import sharing
import speed
import turns
import will_it_scale
from lines import HEADING
from setting import Failed, Setting

PARTS = {
    "sampler": originals.sampler,
    "perf": originals.perf,
    "unixbench": originals.unixbench,
    "bonnie": originals.bonnie,
    "cyclictest": originals.cyclictest,
    "job": speed.main_job,
    "start": speed.first_sample,
    "overhead": speed.overhead,
    "noise": quiet.noise,
    "compare": scaling.compare,
    "turns": turns.idle,
    "released": turns.beside_released,
    "loaded": turns.loaded,
    "suite": turns.whole_suite,
    "twins": turns.twins,
    "payload": turns.payload,
    "shell": turns.shell_loop,
    "bias": turns.bias,
    "harmless": counts.harmless,
    "harmless-programs": counts.harmless_to_programs,
    "plants": counts.plants,
    "layouts": counts.layouts,
    "repeats": counts.repeats,
    "likeness": likeness.beside_debian,
    "counting": counts.speed,
    "explain": explaining.beside_release,
    "debug-package": explaining.debug_package,
    "sharing": sharing.beside_counting,
    "harmless-sharing": sharing.harmless,
    "contention": sharing.beside_host,
    "raspberry-pi": sharing.beside_raspberry_pi,
    "own-config": series.own_config,
    "series": series.beside_one_by_one,
    "hardening": hardening.beside_plain_runs,
    "ssh": installed.beside_reboots,
    "programs": programs.beside_by_hand,
    "calls": will_it_scale.calls,
    "cases": will_it_scale.rates,
    "answer": programs.answer,
    "server": programs.server,
    "history": scaling.history,
}
# These make hundreds of boots, and the cloud flavour starts in half the time.
ON_CLOUD_KERNEL = {"loaded", "suite", "twins", "payload", "shell", "bias", "answer", "server"}


def unixbench_programs(folder: str) -> Path:
    for place in [Path(folder, "pgms"), Path(folder, "UnixBench/pgms")]:
        if (place / "fstime").is_file():
            return place.absolute()
    raise argparse.ArgumentTypeError(f"{folder} holds no pgms/fstime; build UnixBench there first")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench.sh", description="Measure beside the peers.")
    for name in ["--bootbench", "--kernel", "--cloud-kernel", "--cache"]:
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--unixbench", metavar="DIR", type=unixbench_programs, help="a built copy")
    parser.add_argument("--will-it-scale", metavar="DIR", type=Path, help="a built copy")
    parser.add_argument("--effort", type=float, default=1, help="a factor on the number of rounds")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to measure")
    return parser.parse_args()


def main() -> int:
    given, status = parse(), 0
    print(HEADING, flush=True)
    for part in given.only:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as work:
            kernel = given.cloud_kernel if part in ON_CLOUD_KERNEL else given.kernel
            files = (given.bootbench, kernel, given.cache, Path(work), given.unixbench)
            try:
                for line in PARTS[part](Setting(*files, given.will_it_scale, given.effort)):
                    print(line, flush=True)
            except (Failed, OSError) as error:
                print(f"error: {part}: {error}", file=sys.stderr)
                status = 7
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
