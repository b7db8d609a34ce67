#!/usr/bin/env python3
"""Makes the tables and the plots of performance.md, from repeated runs of cohort-bench --csv or
from the output of benchmarks/time_poisson.py."""

import argparse
import csv
import subprocess
from pathlib import Path
from statistics import geometric_mean, median

PLOTTED = ["allreduce", "broadcast", "reduce", "reduce_scatter", "allgather", "alltoall"]

# For each collective and size, the median ratio of all runs.
Ratios = dict[str, dict[int, float]]
Rows = list[dict[str, str]]


def read(path: str) -> Rows:
    with open(path, newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["ratio"] != "ratio"]  # repeated headers


def draw(script: list[str], path: str) -> None:
    with open(path, "wb") as file:
        subprocess.run(["gnuplot"], input="\n".join(script).encode(), stdout=file, check=True)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def title_of(name: str) -> str:
    return "title '" + name.replace("'", "''") + "'"


def medians_of(rows: Rows) -> Ratios:
    runs: dict[str, dict[int, list[float]]] = {}
    for row in rows:
        sizes = runs.setdefault(row["collective"], {})
        sizes.setdefault(int(row["bytes"]), []).append(float(row["ratio"]))
    return {
        name: {size: median(ratios) for size, ratios in sizes.items()}
        for name, sizes in runs.items()
    }


def print_lowest(files: list[Ratios]) -> None:
    for name, sizes in files[0].items():
        lowest = [min(ratios[name][size] for ratios in files) for size in sizes]
        print_row(name, f"**{geometric_mean(lowest):.2f}**", *(f"{ratio:.2f}" for ratio in lowest))


def print_means(files: list[Ratios]) -> None:
    for name in files[0]:
        columns = [ratios[name].values() for ratios in files]
        print_row(name, *(f"{geometric_mean(each):.2f} ({min(each):.2f})" for each in columns))


def plot(files: dict[str, Ratios], path: str) -> None:
    curves = [f"'-' with lines lw 2 {title_of(label)}" for label in files]
    script = [
        "set terminal svg size 900,560 font 'sans,12' background 'white' noenhanced",
        "set logscale xy 2; set xrange [4:2**25]; set yrange [0.5:16]; set grid",
        "set xtics ('8 B' 8, '512 B' 512, '32 KiB' 2**15, '2 MiB' 2**21)",
        "set key at screen 0.5,0.01 center bottom maxrows 1",
        "set multiplot layout 2,3 margins 0.05,0.98,0.12,0.88 spacing 0.05,0.12"
        " title \"Each MPI library's time over cohort's\"",
    ]
    for name in PLOTTED:
        script += [f"set title '{name}'", f"plot 1 lc 'black' notitle, {', '.join(curves)}"]
        for ratios in files.values():
            script += [f"{size} {ratio:.2f}" for size, ratio in ratios[name].items()] + ["e"]
        script.append("unset key")
    draw([*script, "unset multiplot"], path)


def by_setting(rows: Rows) -> dict[str, Rows]:
    settings: dict[str, Rows] = {}
    for row in rows:
        settings.setdefault(row["setting"], []).append(row)
    return settings


def print_poisson(rows: Rows) -> None:
    for name, sizes in by_setting(rows).items():
        print_row(name, *(f"{float(row['ratio']):.2f}" for row in sizes))


def plot_poisson(rows: Rows, path: str) -> None:
    settings = by_setting(rows)
    tics = ", ".join(f"'{edge}³' {edge}" for edge in sorted({int(row["edge"]) for row in rows}))
    curves = [f"'-' with yerrorlines lw 2 pt 7 ps 0.5 {title_of(name)}" for name in settings]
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
    parser.add_argument("files", nargs="+", help="the runs of each library or layout, in one file")
    parser.add_argument(
        "--means",
        action="store_true",
        help="print each file's mean and worst size, instead of the lowest ratio at each size",
    )
    parser.add_argument("--plot", metavar="FILE.svg", help="needs gnuplot")
    arguments = parser.parse_args()
    rows = read(arguments.files[0])
    if rows and "setting" in rows[0]:
        print_poisson(rows)
        if arguments.plot:
            plot_poisson(rows, arguments.plot)
    else:
        files = {Path(path).stem: medians_of(read(path)) for path in arguments.files}
        (print_means if arguments.means else print_lowest)(list(files.values()))
        if arguments.plot:
            plot(files, arguments.plot)


if __name__ == "__main__":
    main()
