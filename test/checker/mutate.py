#!/usr/bin/env python3
"""Shows that the tests can fail.

It weakens each acquire, release and fence of the library, and deletes each wake-up, one at a time. For each such
mutant it runs the tests that reach it, under ThreadSanitizer. It lists the mutants that no test caught.
It needs Catch2 2, as in Debian 12.
"""

import argparse
import array
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
COPY = CHECKOUT / "build" / "mutants"
MOST_MUTANTS = 1024  # As in mutants.h.
GOAL = 0.9

# These take long, and reach nothing that the others do not.
LEFT_OUT = r"^(crowd|failure|one_worker|large_gpu|race)$|wave64$|^static"

SITE = re.compile(
    r"""(?P<comment>//.*)
      | (?P<order>(?:detail::)?\border::(?:acquire|release|acq_rel)\b)
      | (?P<builtin>\b__ATOMIC_(?:ACQUIRE|RELEASE|ACQ_REL|SEQ_CST)\b)
      | (?P<standard>\bstd::memory_order_(?:acquire|release|acq_rel)\b)
      | (?P<call>(?<!void[ ])(?<![\w:.>])(?:\w+(?:::|->|\.))*
                 (?:(?:release|full|system)_fence|acquire_after|unpark|unpark_seen)(?:<[\w:]+>)?\()""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Mutant:
    number: int
    place: str
    change: str


@dataclass
class Test:
    name: str
    command: list[str]
    settings: dict[str, str]
    seconds: float = 0
    counts: list[int] = field(default_factory=list)

    def promise_for(self, mutant: Mutant) -> float:
        """A small test under many seeds is the likeliest to catch it, and a quick one costs little to try."""
        weight = 10 if self.name.startswith("seeded.") else 1
        return weight * math.log1p(self.counts[mutant.number]) / (self.seconds + 0.2)

    def passes(self, settings: dict[str, str], limit: float) -> bool:
        # Some programs of the process tests have a race on purpose, and must go on.
        halts = int(not self.name.startswith("process."))
        sanitizer = {"TSAN_OPTIONS": f"halt_on_error={halts} atexit_sleep_ms=0"}
        # A test's own processes must end with it, so it gets a process group.
        with subprocess.Popen(
            self.command,
            env=os.environ | self.settings | settings | sanitizer,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=COPY / "build",
            start_new_session=True,
        ) as process:
            try:
                return process.wait(limit) == 0
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return False


def end_of_call(text: str, after_parenthesis: int) -> int:
    depth, end = 1, after_parenthesis
    while depth != 0:
        depth += {"(": 1, ")": -1}.get(text[end], 0)
        end += 1
    return end


def with_mutants(name: str, text: str, mutants: list[Mutant]) -> str:
    """Returns the text with a switch at each site, and adds those to `mutants`."""
    pieces, done = [], 0
    for site in SITE.finditer(text):
        if site.lastgroup == "comment" or site.start() < done:
            continue
        end = end_of_call(text, site.end()) if site.lastgroup == "call" else site.end()
        code = text[site.start() : end]
        number = len(mutants) + 1
        changes = [f"without {' '.join(code.split())}"]
        is_left_out = f"::mutants::is_left_out({number})"
        if site.lastgroup == "order":
            switch = f"::mutants::numbered({code}, {number})"
            if code.endswith("acq_rel"):
                changes = [
                    f"{code} without its {half}" for half in ("acquire", "release")
                ]
        elif site.lastgroup == "call":
            switch = f"({is_left_out} ? void() : {code})"
        else:
            relaxed = (
                "__ATOMIC_RELAXED"
                if site.lastgroup == "builtin"
                else "std::memory_order_relaxed"
            )
            switch = f"({is_left_out} ? {relaxed} : {code})"
        line = text.count("\n", 0, site.start()) + 1
        mutants.extend(
            Mutant(number + index, f"{name}:{line}", each)
            for index, each in enumerate(changes)
        )
        pieces += [text[done : site.start()], switch]
        done = end
    return "".join(pieces) + text[done:]


def output_of(*command: str, folder: Path) -> str:
    return subprocess.run(
        command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def copy_with_mutants() -> list[Mutant]:
    mutants: list[Mutant] = []
    names = output_of(
        "git",
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        folder=CHECKOUT,
    )
    for name in sorted(names.split("\0")):
        if not (CHECKOUT / name).is_file():
            continue
        content = (CHECKOUT / name).read_bytes()
        if name == "include/hip/__platform/cpu.h":
            content = content.replace(
                b"ordering<O, S>", b"::mutants::weakened(ordering<O, S>)"
            )
        elif re.match(r"include/hip/__(?!platform)|src/hip/", name):
            content = with_mutants(name, content.decode(), mutants).encode()
        copy = COPY / name
        # An unchanged file keeps its time, so that a second run builds little.
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    if len(mutants) >= MOST_MUTANTS:
        sys.exit("There are too many mutants; raise the limit here and in mutants.h.")
    return mutants


def build() -> Iterator[Test]:
    flags = (
        f"-DCMAKE_CXX_FLAGS=-fsanitize=thread -include {COPY}/test/checker/mutants.h"
    )
    output_of(
        "cmake",
        "--preset",
        "tsan",
        flags,
        "-DHIPTHREADS_WARNINGS_AS_ERRORS=OFF",
        folder=COPY,
    )
    subprocess.run(
        ["cmake", "--build", "--preset", "tsan", "--parallel", str(os.cpu_count())],
        cwd=COPY,
        check=True,
    )
    listing = output_of(
        "ctest", "--preset", "tsan", "--show-only=json-v1", "-E", LEFT_OUT, folder=COPY
    )
    for test in json.loads(listing)["tests"]:
        settings: list[str] = next(
            (
                each["value"]
                for each in test["properties"]
                if each["name"] == "ENVIRONMENT"
            ),
            [],
        )
        # Each case runs by itself, so that a mutant's time goes to those that reach it.
        names = subprocess.run(
            [*test["command"], "--list-test-names-only"],
            stdout=subprocess.PIPE,
            text=True,
        )
        for name in names.stdout.splitlines():
            command = [test["command"][0], re.sub(r"([,\[\]])", r"\\\1", name)]
            yield Test(
                f"{test['name']}: {name}",
                command,
                dict(each.split("=", 1) for each in settings),
            )


def measure(test: Test) -> None:
    with tempfile.NamedTemporaryFile() as counts:
        counts.truncate(4 * MOST_MUTANTS)
        start = time.monotonic()
        if not test.passes({"MUTANT_COUNTS": counts.name}, 300):
            sys.exit(f"The test {test.name} fails with no mutant.")
        test.seconds = time.monotonic() - start
        test.counts = array.array("I", counts.read()).tolist()


def catcher_of(mutant: Mutant, tests: list[Test], seconds: float) -> Test | None:
    reaching = [test for test in tests if test.counts[mutant.number] != 0]
    reaching.sort(key=lambda test: test.promise_for(mutant), reverse=True)
    for test in reaching:
        if seconds <= 0:
            break
        if not test.passes({"MUTANT": str(mutant.number)}, 5 + 4 * test.seconds):
            return test
        seconds -= test.seconds
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "places",
        nargs="?",
        default="",
        help="a regular expression for the FILE:LINE to try",
    )
    parser.add_argument(
        "--seconds",
        type=float,
        default=20,
        help="start no further test for a mutant after this",
    )
    arguments = parser.parse_args()

    mutants = [
        mutant
        for mutant in copy_with_mutants()
        if re.search(arguments.places, mutant.place)
    ]
    if not mutants:
        sys.exit(f"No mutant's place matches {arguments.places!r}.")
    tests = list(build())
    caught = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(measure, tests))
        catchers = pool.map(
            lambda mutant: catcher_of(mutant, tests, arguments.seconds), mutants
        )
        for mutant, catcher in zip(mutants, catchers):
            caught += catcher is not None
            is_reached = any(test.counts[mutant.number] != 0 for test in tests)
            result = (
                f"caught by {catcher.name}"
                if catcher
                else "SURVIVED"
                if is_reached
                else "NOT REACHED"
            )
            print(f"{mutant.place}: {mutant.change}: {result}", flush=True)
    print(f"{caught} of {len(mutants)} mutants were caught.")
    return 0 if caught >= GOAL * len(mutants) else 1


if __name__ == "__main__":
    sys.exit(main())
