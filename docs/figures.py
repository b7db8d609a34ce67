#!/usr/bin/env python3
"""Makes the tables and the plot of performance.md from repeated runs of cohort-bench --csv."""

import argparse
import csv
import subprocess
from statistics import geometric_mean, median

PLOTTED = ["allreduce", "broadcast", "reduce", "reduce_scatter", "allgather", "alltoall"]

# For each collective and size, the ratio that each run found.
Ratios = dict[str, dict[int, list[float]]]


def read(path: str) -> Ratios:
    ratios: Ratios = {}
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["collective"] != "collective":  # each run repeats the header
                sizes = ratios.setdefault(row["collective"], {})
                sizes.setdefault(int(row["bytes"]), []).append(float(row["ratio"]))
    return ratios


def print_rows(ratios: Ratios) -> None:
    for name, sizes in ratios.items():
        medians = [median(runs) for runs in sizes.values()]
        means = [geometric_mean(run) for run in zip(*sizes.values())]
        cells = [f"{value:.2f}" for value in medians] + [""] * (8 - len(medians))
        mean, spread = f"**{geometric_mean(medians):.2f}**", f"{min(means):.1f}–{max(means):.1f}"
        print("|", " | ".join([name, mean, spread, *cells]), "|")


def plot(ratios: Ratios, path: str) -> None:
    script = [
        "set terminal svg size 900,520 font 'sans,12' background 'white'",
        "set logscale xy 2; set xrange [4:2**25]; set yrange [0.7:12]; set grid; unset key",
        "set xtics ('8 B' 8, '512 B' 512, '32 KiB' 2**15, '2 MiB' 2**21)",
        "set multiplot layout 2,3 title \"MPI's time over cohort's: each run, and the median\"",
    ]
    for name in PLOTTED:
        script += [
            f"set title '{name}' noenhanced",
            "plot 1 lc 'black', '-' with points pt 7 ps 0.3 lc 'grey', '-' with lines lw 2 lc 6",
            *(f"{size} {ratio:.2f}" for size, runs in ratios[name].items() for ratio in runs),
            "e",
            *(f"{size} {median(runs):.2f}" for size, runs in ratios[name].items()),
            "e",
        ]
    script.append("unset multiplot")
    with open(path, "wb") as file:
        subprocess.run(["gnuplot"], input="\n".join(script).encode(), stdout=file, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", help="the output of all runs, in one file")
    parser.add_argument("--plot", metavar="FILE.svg", help="needs gnuplot")
    arguments = parser.parse_args()
    ratios = read(arguments.runs)
    print_rows(ratios)
    if arguments.plot:
        plot(ratios, arguments.plot)


if __name__ == "__main__":
    main()
