#!/usr/bin/env python3
"""Checks the profile's page in headless chromium, on synthetic profiles.

    page.py check CASE        fails unless the page shows what it should
    page.py write CASE        prints the page, to look at it in a browser
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, Callable
from xml.etree.ElementTree import Element, TreeBuilder

SOURCES = Path(__file__).resolve().parents[2] / "src/monitor/profile/page"
SCRIPTS = ["common.js", "charts.js", "page.js"]
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- &amp; @SCRIPT@"

Json = dict[str, Any]

# What a reader does. It runs after the page's own script, and before the DOM is dumped.
ACTIONS = """
const click = (selector, text = "") => [...document.querySelectorAll(selector)]
    .find(node => node.textContent.startsWith(text)).click();
function point(selector, x, y) {
    const svg = document.querySelector(`${selector} svg`), area = svg.getBoundingClientRect();
    svg.dispatchEvent(new PointerEvent("pointermove",
        {clientX: area.x + x * area.width, clientY: area.y + y * area.height}));
}
"""


def spread(values: list[float]) -> Json:
    return {"least": min(values), "mean": sum(values) / len(values), "most": max(values)}


def make_profile(work: list[float], ranks_per_node: int, moving: float) -> Json:
    """Every rank does its `work`, and then waits for the slowest."""
    slowest, usual = max(work), sorted(work)[len(work) // 2]
    ranks = [{"rank": rank, "node": rank // ranks_per_node, "wall_seconds": slowest + moving,
              "communication_seconds": slowest - own + moving, "waiting_seconds": slowest - own,
              "moving_seconds": moving, "late_seconds": max(own - usual, 0)}
             for rank, own in enumerate(work)]
    summary = {key: spread([rank[key] for rank in ranks])
               for key in ("wall_seconds", "waiting_seconds", "moving_seconds")}
    summary["communication_share"] = spread([1 - own / (slowest + moving) for own in work])
    return {"format": "cohort-profile", "format_version": 1, "cohort_version": "0.1.0",
            "program": "heat", "rank_count": len(work), "summary": summary, "ranks": ranks,
            "hosts": [f"node{node + 1:02}" for node in range(-(-len(work) // ranks_per_node))],
            "lateness": {"rank": None, "node": None, "is_changing": False},
            "findings": [], "advice": [], "calls": [], "sites": [], "sizes": [],
            "traffic": {"ranks_per_block": 1, "cells": []}}


def add_calls(profile: Json, site_count: int) -> None:
    """Site i is at line 100 + i. On each rank it makes 40 (i + 1) calls, in 1.6 / (i + 1)^2 s."""
    ranks = profile["rank_count"]
    kinds = [("MPI_Waitall", "mpi", "exchange_halo"), ("allreduce", "shm", "residual"),
             ("MPI_Isend", "mpi", "Grid<" + "std::vector<double>, " * 30 + "3>::send()"),
             ("broadcast", "shm", None)]
    for i in range(site_count):
        call, _, function = kinds[i % len(kinds)]
        time = 1.6 / (i + 1) ** 2
        profile["sites"].append({
            "call": call, "place": f"heat.c:{100 + i}" if function else f"heat+{4096 + i:#x}",
            "file": function and "/src/heat.c", "line": function and 100 + i, "function": function,
            "module": function and "/bin/heat", "offset": 4096 + i, "calls": 40 * (i + 1) * ranks,
            "bytes": 2048 * i * ranks, "seconds": time * ranks,
            "waiting_seconds": 0.75 * time * ranks, "most_seconds": 1.25 * time, "most_rank": 3})
    for call, route, _ in kinds:
        sites = [site for site in profile["sites"] if site["call"] == call]
        totals = {key: sum(site[key] for site in sites)
                  for key in ("calls", "bytes", "seconds", "waiting_seconds")}
        profile["calls"].append({"call": call, "route": route, **totals})
    profile["sizes"] = [{"least_bytes": least, "most_bytes": max(2 * least - 1, 0),
                         "messages": messages * ranks, "collectives": collectives * ranks}
                        for least, messages, collectives in
                        [(0, 0, 2), (8, 10, 80), (512, 40, 5), (4096, 160, 0), (1 << 20, 20, 1)]]


def small() -> Json:
    profile = make_profile([1.0, 1.0, 2.6, 1.0], 4, 0.4)
    add_calls(profile, 6)
    profile["lateness"]["rank"] = 2
    profile["findings"] = ["waited for most: rank 2 (node01, pid 812), for 1.600 s"]
    profile["advice"] = ["Rank 2 works longer than the others. Give it less of the work."]
    profile["traffic"]["cells"] = [
        {"from": rank, "to": (rank + step) % 4, "messages": 40, "bytes": size * (rank + 1)}
        for rank in range(4) for step, size in [(1, 8192), (3, 1024)]]
    return profile


def large() -> Json:
    """A periodic grid of 25 x 20 x 20 ranks. Node 41 is slow, and rank 7777 is slower still."""
    work = [10 + rank * 37 % 101 / 500 + 3 * (rank // 128 == 41) for rank in range(10000)]
    work[7777] = 15
    profile = make_profile(work, 128, 1)
    add_calls(profile, 300)
    profile["lateness"].update(rank=7777, node=41)
    profile["findings"] = ["waited for most: rank 7777 (node61, pid 812), for 4.900 s",
                           "slow as a whole: node42"]
    profile["advice"] = ["Run the job without node42, and see whether it gets faster."]
    messages: Counter[tuple[int, int]] = Counter()
    for rank in range(10000):
        for stride, length in [(1, 25), (25, 20), (500, 20)]:
            here = rank // stride % length
            for step in (-1, 1):
                neighbour = rank + ((here + step) % length - here) * stride
                messages[rank // 40, neighbour // 40] += 100
    profile["traffic"] = {"ranks_per_block": 40, "cells": [
        {"from": sender, "to": receiver, "messages": count, "bytes": 4096 * count}
        for (sender, receiver), count in messages.items()]}
    return profile


def empty() -> Json:
    return make_profile([0.5], 1, 0)


def gaps() -> Json:
    profile = make_profile([1.0] * 301, 100, 0.1)
    del profile["ranks"][100:200]
    return profile


def markup() -> Json:
    profile = make_profile([1.0] * 39 + [2.0], 40, 0.1)
    add_calls(profile, 1)
    profile.update(program=MARKUP, hosts=[MARKUP], findings=[MARKUP], advice=[MARKUP])
    profile["sites"][0].update(dict.fromkeys(["call", "place", "file", "function", "module"], MARKUP))
    profile["calls"][0].update(call=MARKUP, route=MARKUP)
    return profile


def make_page(profile: Json) -> str:
    template = (SOURCES / "page.html").read_text("ascii")
    parts = {"@STYLE@": (SOURCES / "page.css").read_text("ascii"),
             "@PROFILE@": re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(profile)),
             "@SCRIPT@": "".join((SOURCES / name).read_text("ascii") for name in SCRIPTS)}
    same(re.findall("@[A-Z]*@?", template), list(parts))
    return re.sub("@[A-Z]+@", lambda match: parts[match[0]], template)


class Dom(HTMLParser):
    """The page as chromium leaves it, after the JavaScript in `actions`."""

    VOID = {"meta", "input", "img"}

    def __init__(self, profile: Json, actions: str = "") -> None:
        super().__init__()
        page = make_page(profile).replace("</body>", f"<script>{ACTIONS}{actions}</script></body>")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "page.html")
            path.write_text(page, "utf-8")
            # Chromium's sandbox refuses root, which CI is. No host name resolves, so nothing is fetched.
            browser = subprocess.run(
                ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1200,1500",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--enable-logging=stderr", f"--user-data-dir={folder}/browser", "--dump-dom",
                 path.as_uri()], capture_output=True, encoding="utf-8", check=False)
        assert browser.returncode == 0, browser.stderr
        # Uncaught errors and breaches of the security policy go to the console.
        same([line for line in browser.stderr.splitlines() if ":CONSOLE" in line], [])
        self.builder = TreeBuilder()
        self.feed(browser.stdout)
        self.root = self.builder.close()
        same(self.all("failure") + self.root.findall(".//main[@hidden]"), [])
        same(re.findall("NaN|undefined|Infinity|null", browser.stdout.split("<body>")[1].split("<script")[0]), [])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in self.VOID:
            self.builder.end(tag)

    def handle_endtag(self, tag: str) -> None:
        self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)

    def all(self, section: str, path: str = "") -> list[Element]:
        return self.root.findall(f".//*[@id='{section}']{path}")

    def texts(self, section: str, path: str = "") -> list[str]:
        return ["".join(node.itertext()) for node in self.all(section, path)]

    def row(self, section: str, number: int) -> list[str]:
        return [text for text in self.texts(section, f"//tbody/tr[{number}]/td") if text]

    def boxes(self, section: str, colour: str) -> dict[int, tuple[float, float]]:
        """The top and the height of each column of a chart, as shares of the chart's height."""
        path = self.all(section, f"//path[@class='{colour}']")[0].attrib["d"]
        return {int(x): (float(y), abs(float(height)))
                for x, y, height in re.findall(r"M(\d+) ([^h]+)h1v([^h]+)h", path)}


def same(found: object, expected: object) -> None:
    assert found == expected, f"expected {expected!r}, but found {found!r}"


def check_small(profile: Json) -> None:
    dom = Dom(profile, "point('#traffic', 0.6, 0.4)")
    same(dom.texts("program"), ["heat"])
    same(dom.texts("findings", "/li") + dom.texts("advice", "/li"), profile["findings"] + profile["advice"])
    same(dom.texts("summary", "//dd[@class='mean']"), ["3 s", "53.3%", "1.2 s", "400 ms"])
    same(dom.row("ranks", 3), ["2", "node01", "2.6 s", "0 s", "400 ms", "1.6 s"])
    same(dom.texts("ranks", "//*[@class='blamed']"), ["2"])
    same(dom.texts("tip"), ["From rank 1 to rank 2:\n16 KiB in 40 messages"])
    assert "M0.02 3.02" in dom.all("traffic", "//path[@class='heat5']")[0].attrib["d"], "3 to 0 is hottest"
    same(dom.row("sizes", 3), ["512 B to < 1 KiB", "160", "20"])
    same(dom.row("sites", 2),
         ["allreduce", "heat.c:101residual", "400 ms", "300 ms", "80", "2 KiB", "500 ms, rank 3"])
    same([(part.get("class"), round(float(part.attrib["style"][len("width: "):-len("%;")])))
          for part in dom.all("sites", "//tbody/tr[1]//i")], [("waiting", 75), ("moving", 25)])
    same(dom.row("calls", 3), ["MPI_Isend", "mpi", "178 ms", "133 ms", "120", "4 KiB"])


def check_large(profile: Json) -> None:
    dom = Dom(profile, "point('.times', 0.7777, 0.5)")
    assert "10,000 ranks ran on 79 nodes" in dom.texts("job")[0]
    same(dom.row("ranks", 1)[:3], ["7777", "node61", "15 s"])
    same(dom.row("ranks", 2)[1], "node42")
    assert "Most own work: 15 s on rank 7777 (node61)" in dom.texts("tip")[0]
    # A column holds 50 ranks. A mean of them would leave rank 7777 at a fiftieth of its height.
    slow = {rank // 50 for rank in [*range(41 * 128, 42 * 128), 7777]}
    same({x for x, (_, height) in dom.boxes("ranks", "late").items() if height > 0.5}, slow)
    same({x for x, (top, _) in dom.boxes("ranks", "peak").items() if top < 0.25}, slow)
    same(sum(path.attrib["d"].count("M") for path in dom.all("traffic", "//path")),
         len(profile["traffic"]["cells"]))
    same(len(dom.all("sites", "//tbody/tr")), 20)
    assert len(list(dom.root.iter())) < 2000, "the page grows with the ranks"


def check_controls(profile: Json) -> None:
    dom = Dom(profile, """click('#sites th button', 'Calls'); click('#sites > button');
                          click('#calls th button', 'Time'); click('input[value=messages]');""")
    same(len(dom.all("sites", "//tbody/tr")), 300)
    same([dom.row("sites", number)[4] for number in (1, 300)], ["12,000", "40"])
    same(dom.row("calls", 1)[0], "broadcast")
    most = max(cell["messages"] for cell in profile["traffic"]["cells"])
    same(dom.all("traffic", "//*[@class='scale']/div")[0].tail, f"{most:,}")


def check_empty(profile: Json) -> None:
    dom = Dom(profile)
    for section in ("traffic", "sizes", "sites", "calls"):
        assert re.match("No .* recorded", dom.texts(section, "/p")[0]), section
    same(dom.row("ranks", 1), ["0", "node01", "500 ms", "0 s", "0 s", "0 s"])


def check_gaps(profile: Json) -> None:
    dom = Dom(profile, "point('.times', 0.5, 0.5)")
    assert "leaves out 100 ranks" in dom.texts("ranks", "/p")[0]
    same(list(dom.boxes("ranks", "work")), [*range(50), *range(100, 151)])
    same(dom.texts("tip"), ["There are no statistics for ranks 150\u2013151."])


def check_markup(profile: Json) -> None:
    dom = Dom(profile, "point('.times', 0.5, 0.5)")
    same(dom.root.findall(".//img"), [])
    for section in ("program", "job", "findings", "advice", "ranks", "sites", "calls", "tip"):
        assert MARKUP in dom.texts(section)[0], section
    same(dom.all("sites", "//td[2]/div")[0].attrib["title"].count(MARKUP), 3)
    policy = dom.root.findall(".//meta[@http-equiv='Content-Security-Policy']")[0]
    assert policy.attrib["content"].startswith("default-src 'none';")


CASES: dict[str, tuple[Callable[[], Json], Callable[[Json], None]]] = {
    "small": (small, check_small), "large": (large, check_large), "controls": (large, check_controls),
    "empty": (empty, check_empty), "gaps": (gaps, check_gaps), "markup": (markup, check_markup)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["check", "write"])
    parser.add_argument("case", choices=CASES)
    arguments = parser.parse_args()
    make, check = CASES[arguments.case]
    if arguments.action == "check":
        check(make())
    else:
        print(make_page(make()), end="")


if __name__ == "__main__":
    main()
