"""Prints an SVG chart of the speedups in files from --benchmark_out."""

import argparse
import json
import math
from pathlib import Path

from svg import Picture

ROW = 16
LEFT = 380
DECADE = 130
LOWEST, HIGHEST = -1, 3


def x_of(speedup: float) -> float:
    return LEFT + DECADE * (min(max(math.log10(speedup), LOWEST), HIGHEST) - LOWEST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    speedups: dict[str, float] = {
        case["name"].split("/iterations")[0]: case["speedup"]
        for path in parser.parse_args().results
        for case in json.loads(path.read_bytes())["benchmarks"]
        if "speedup" in case and case.get("aggregate_name", "median") == "median"
    }
    bottom = 30 + ROW * len(speedups)
    picture = Picture(x_of(10**HIGHEST) + 30, bottom + 25)
    picture.text(x_of(1), 16, "the baseline's time over ours", "middle")
    for power in range(LOWEST, HIGHEST + 1):
        x = x_of(10**power)
        picture.line(x, 25, x, bottom, "black" if power == 0 else "lightgrey")
        picture.text(x, bottom + 16, f"{10**power:g}×", "middle")
    for row, name in enumerate(sorted(speedups, key=lambda each: -speedups[each])):
        y = 30 + ROW * row
        start, end = sorted((x_of(1), x_of(speedups[name])))
        colour = "#2b7bba" if speedups[name] >= 1 else "#d9822b"
        picture.box(start, y, end - start, ROW - 4, colour)
        is_cut = speedups[name] > 10**HIGHEST
        picture.text(LEFT - 10, y + 10, name + " (off the scale)" * is_cut, "end")
    picture.print()


if __name__ == "__main__":
    main()
