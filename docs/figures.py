#!/usr/bin/env python3
"""Makes the tables and the plots of performance.md, from repeated runs of cohort-bench --csv or
from the output of benchmarks/time_poisson.py."""

import argparse
import csv
import subprocess
from statistics import geometric_mean, median

PLOTTED = ["allreduce", "broadcast", "reduce", "reduce_scatter", "allgather", "alltoall"]

# For each collective and size, the ratio that each run found.
Ratios = dict[str, dict[int, list[float]]]
Rows = list[dict[str, str]]


def read(path: str) -> Rows:
    with open(path, newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["ratio"] != "ratio"]  # repeated headers


def draw(script: list[str], path: str) -> None:
    with open(path, "wb") as file:
        subprocess.run(["gnuplot"], input="\n".join(script).encode(), stdout=file, check=True)


def ratios_of(rows: Rows) -> Ratios:
    ratios: Ratios = {}
    for row in rows:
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
    draw([*script, "unset multiplot"], path)


def by_setting(rows: Rows) -> dict[str, Rows]:
    settings: dict[str, Rows] = {}
    for row in rows:
        settings.setdefault(row["setting"], []).append(row)
    return settings


def print_poisson(rows: Rows) -> None:
    for name, sizes in by_setting(rows).items():
        print("|", " | ".join([name, *(f"{float(row['ratio']):.2f}" for row in sizes)]), "|")


def plot_poisson(rows: Rows, path: str) -> None:
    settings = by_setting(rows)
    tics = ", ".join(f"'{edge}³' {edge}" for edge in sorted({int(row["edge"]) for row in rows}))
    titles = [name.replace("'", "''") for name in settings]
    curves = [f"'-' with yerrorlines lw 2 pt 7 ps 0.5 title '{title}'" for title in titles]
    script = [
        "set terminal svg size 700,420 font 'sans,12' background 'white' noenhanced",
        f"set logscale x 2; set xrange [7:72]; set xtics ({tics}); set grid",
        "set title \"The Poisson solver: plain MPI's time over cohort's, as median and range\"",
        "set xlabel 'Points per rank'",
        f"plot 1 lc 'black' notitle, {', '.join(curves)}",
    ]
    for sizes in settings.values():
        script += ["{edge} {ratio} {lowest} {highest}".format(**row) for row in sizes] + ["e"]
    draw(script, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", help="the output of all runs, in one file")
    parser.add_argument("--plot", metavar="FILE.svg", help="needs gnuplot")
    arguments = parser.parse_args()
    rows = read(arguments.runs)
    if rows and "setting" in rows[0]:
        print_poisson(rows)
        if arguments.plot:
            plot_poisson(rows, arguments.plot)
    else:
        print_rows(ratios_of(rows))
        if arguments.plot:
            plot(ratios_of(rows), arguments.plot)


if __name__ == "__main__":
    main()
