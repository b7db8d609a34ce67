#!/usr/bin/env python3
"""Times examples/poisson and its twin in plain MPI, in turns, and prints the medians as CSV.

A ratio is the twin's time over the example's. Each of these takes about a minute:

    benchmarks/time_poisson.py 'one node' mpirun -np 2
    benchmarks/time_poisson.py 'with GPUs' mpirun -np 2 build/tests/gpusim/gpusim --gpus 2
    tests/testbed benchmarks/time_poisson.py 'two nodes' mpirun -np 2 --map-by node

docs/figures.py plots their output.
"""

import argparse
import csv
import math
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

EXAMPLE, TWIN = "examples/poisson", "benchmarks/poisson_mpi"
OUTPUT = re.compile(r"ranks: (\d+).*converged in (\d+) .* took (\S+) us .*solution: (\S+)", re.S)


@dataclass
class Run:
    ranks: int
    iterations: int
    microseconds: float  # for one iteration
    error: float


@dataclass
class Size:
    edge: int  # a rank has about the cube of this many points
    points: int  # along the whole grid
    repeats: int
    runs: dict[str, list[Run]] = field(default_factory=lambda: {EXAMPLE: [], TWIN: []})


def launch(options: argparse.Namespace, program: str, points: int | None, repeats: int) -> Run:
    command = [*options.launcher, str(options.build.resolve() / program), "--repeat", str(repeats)]
    command += ["--points", str(points)] if points else []
    try:
        job = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    except OSError as error:
        sys.exit(f"time_poisson: {error}")
    found = OUTPUT.search(job.stdout)
    if job.returncode or not found:
        sys.exit(f"{job.stdout}time_poisson: this failed: {shlex.join(command)}")
    return Run(int(found[1]), int(found[2]), float(found[3]), float(found[4]))


def choose_size(options: argparse.Namespace, edge: int, ranks: int) -> Size:
    points = round(edge * ranks ** (1 / 3))
    trial = launch(options, TWIN, points, 1)
    seconds = 1e-6 * trial.microseconds * trial.iterations
    return Size(edge, points, max(1, math.ceil(options.seconds / seconds)))


def summarize(setting: str, size: Size) -> dict[str, object]:
    pairs = list(zip(size.runs[EXAMPLE], size.runs[TWIN]))
    for ours, twin in pairs:
        if not math.isclose(ours.error, twin.error, rel_tol=1e-4):
            sys.exit(f"time_poisson: the answers differ on {size.points}^3 points: {ours}, {twin}")
    ratios = [twin.microseconds / ours.microseconds for ours, twin in pairs]
    return {
        "setting": setting,
        "edge": size.edge,
        "points": size.points,
        "iterations": size.repeats * pairs[0][0].iterations,
        "time_us": f"{median(ours.microseconds for ours, _ in pairs):.3f}",
        "twin_time_us": f"{median(twin.microseconds for _, twin in pairs):.3f}",
        "ratio": f"{median(ratios):.3f}",
        "lowest": f"{min(ratios):.3f}",
        "highest": f"{max(ratios):.3f}",
    }


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default="build", help="the build folder")
    parser.add_argument("--rounds", type=positive, default=7, help="runs of each program and size")
    parser.add_argument("--seconds", type=float, default=0.25, help="to solve for in each run")
    parser.add_argument(
        "--edge",
        type=positive,
        action="append",
        help="time only this size, of about EDGE^3 points per rank; may be repeated",
    )
    parser.add_argument("setting", help="a name for the first column")
    parser.add_argument("launcher", nargs=argparse.REMAINDER, help="what goes before the program")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    ranks = launch(options, TWIN, None, 1).ranks
    edges = options.edge or [8, 12, 16, 24, 32, 48, 64]
    sizes = [choose_size(options, edge, ranks) for edge in edges]
    # Rounds are outermost, so that a noisy moment spoils at most one pair of each size.
    for turn in range(options.rounds):
        for size in sizes:
            for program in (TWIN, EXAMPLE) if turn % 2 else (EXAMPLE, TWIN):
                size.runs[program].append(launch(options, program, size.points, size.repeats))
    rows = [summarize(options.setting, size) for size in sizes]
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
