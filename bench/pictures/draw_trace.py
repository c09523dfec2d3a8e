"""Prints an SVG picture of the start of a file from HIPTHREADS_TRACE."""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

from svg import Picture

ROW = 34
LEFT = 75
WIDTH = 800
COLOURS = ["#6baed6", "#74c476", "#fdae6b", "#bcbddc", "#e7969c"]

Event = dict[str, Any]


def draw(events: list[Event], length: float) -> Picture:
    start: float = min(each["ts"] for each in events if "ts" in each)
    shown = [each for each in events if each.get("ts", start) < start + length]
    used = {each["tid"] for each in shown if each["ph"] == "X"}
    tracks = {
        each["tid"]: each["args"]["name"]
        for each in events
        if each["name"] == "thread_name" and each["tid"] in used
    }
    tops = {track: 10 + ROW * row for row, track in enumerate(sorted(tracks))}
    bottom = 10 + ROW * len(tracks)
    picture = Picture(LEFT + WIDTH + 30, bottom + 50)

    def x_of(time: float) -> float:
        return LEFT + WIDTH * min((time - start) / length, 1.0)

    def draw_slice(event: Event, offset: float, height: float, colour: str) -> None:
        left, right = x_of(event["ts"]), x_of(event["ts"] + event["dur"])
        picture.box(left, tops[event["tid"]] + offset, right - left, height, colour)

    for track, name in tracks.items():
        picture.text(LEFT - 8, tops[track] + 14, name, "end")
    for step in range(5):
        x = x_of(start + length * step / 4)
        picture.line(x, 5, x, bottom, "lightgrey")
        picture.text(x, bottom + 14, f"{length * step / 4:g} µs", "middle")

    runs = [each for each in shown if each.get("cat") == "run"]
    names = dict.fromkeys(each["name"] for each in runs)
    colours = dict(zip(names, itertools.cycle(COLOURS)))
    for each in runs:
        draw_slice(each, 0, 18, colours[each["name"]])
    for each in shown:
        if each.get("cat") == "spin":
            draw_slice(each, 19, 6, "dimgrey")
    for column, (name, colour) in enumerate({**colours, "waiting": "dimgrey"}.items()):
        picture.box(LEFT + 130 * column, bottom + 28, 12, 12, colour)
        picture.text(LEFT + 130 * column + 17, bottom + 38, name)

    sources = {each["id"]: each for each in shown if each["ph"] == "s"}
    for target in (each for each in shown if each["ph"] == "f"):
        source = sources[target["id"]]
        x, y = x_of(target["ts"]), tops[target["tid"]] + 9
        picture.line(x_of(source["ts"]), tops[source["tid"]] + 9, x, y, "black")
        picture.add("circle", cx=x, cy=y, r=2.5)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("microseconds", type=float)
    arguments = parser.parse_args()
    draw(json.loads(arguments.trace.read_bytes()), arguments.microseconds).print()


if __name__ == "__main__":
    main()
