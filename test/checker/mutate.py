#!/usr/bin/env python3
"""Shows that the tests can fail.

It weakens each acquire, release and fence of the library, and deletes each wake-up, one at a time. For each such
mutant it runs the tests that reach it, under ThreadSanitizer. It lists each with the test that caught it.
It needs Catch2 2, as in Debian 12.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
COPY = CHECKOUT / "build" / "mutants"
MOST_MUTANTS = 1024  # As in mutants.h.
GOAL = 0.9

# These are left out to save time, so a mutant that only they reach counts as missed.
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


def build(chosen_tests: str) -> Iterator[Test]:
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
    choice = ["-R", chosen_tests, "-E", LEFT_OUT]
    listing = output_of(
        "ctest", "--preset", "tsan", "--show-only=json-v1", *choice, folder=COPY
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
        # Each case runs by itself, so that a search for a culprit repeats no other.
        names = subprocess.run(
            [*test["command"], "--list-test-names-only"],
            check=False,  # Its status is the number of names.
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


def measure(test: Test) -> set[int]:
    """Returns the numbers of the mutants that it reaches."""
    with tempfile.NamedTemporaryFile() as reached:
        reached.truncate(MOST_MUTANTS)
        start = time.monotonic()
        if not test.passes({"MUTANTS_REACHED": reached.name}, 300):
            sys.exit(f"The test {test.name} fails with no mutant.")
        test.seconds = time.monotonic() - start
        return {number for number, mark in enumerate(reached.read()) if mark != 0}


def catch(test: Test, suspects: list[int], catchers: dict[int, str]) -> None:
    """Adds to `catchers` each suspect that makes the test fail by itself.

    Most change nothing in most tests. So all are tried at once, and only a group that fails is split.
    """
    suspects = [number for number in suspects if number not in catchers]
    chosen = "".join(str(int(number in suspects)) for number in range(MOST_MUTANTS))
    if not suspects or test.passes({"MUTANTS": chosen}, 2 + 4 * test.seconds):
        return
    if len(suspects) == 1:
        # A test whose time varies may only have been slow.
        if not test.passes({"MUTANTS": chosen}, 10 + 10 * test.seconds):
            catchers[suspects[0]] = test.name
            print(f"Mutant {suspects[0]} fails {test.name}", file=sys.stderr)
        return
    half = len(suspects) // 2
    catch(test, suspects[:half], catchers)
    catch(test, suspects[half:], catchers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "places",
        nargs="?",
        default="",
        help="a regular expression for the FILE:LINE to try",
    )
    parser.add_argument(
        "--longest",
        type=float,
        default=300,
        help="leave out tests that take more seconds",
    )
    parser.add_argument(
        "--tests", default=".", help="a regular expression for CTest's names"
    )
    arguments = parser.parse_args()

    mutants = {
        each.number: each
        for each in copy_with_mutants()
        if re.search(arguments.places, each.place)
    }
    if not mutants:
        sys.exit(f"No mutant's place matches {arguments.places!r}.")
    tests = list(build(arguments.tests))
    catchers: dict[int, str] = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reaches = list(pool.map(measure, tests))
        # The quick tests go first, and leave fewer mutants to the slow ones.
        trials = [
            (test, pool.submit(catch, test, sorted(reach & mutants.keys()), catchers))
            for test, reach in sorted(
                zip(tests, reaches), key=lambda each: each[0].seconds
            )
            if test.seconds <= arguments.longest
        ]
        for done, (test, trial) in enumerate(trials, 1):
            trial.result()
            print(
                f"[{done}/{len(trials)}] {len(catchers)} caught after {test.name}",
                file=sys.stderr,
            )
    for number, mutant in mutants.items():
        missed = (
            "SURVIVED" if any(number in reach for reach in reaches) else "NOT REACHED"
        )
        print(f"{mutant.place}: {mutant.change}: {catchers.get(number, missed)}")
    print(f"{len(catchers)} of {len(mutants)} mutants were caught.")
    return 0 if len(catchers) >= GOAL * len(mutants) else 1


if __name__ == "__main__":
    sys.exit(main())
