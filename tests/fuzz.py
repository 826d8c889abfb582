"""Fuzz the readers, `--set`, study files, exports and the escapers: `python tests/fuzz.py --minutes 60 --seed 0`.

A case may end in a result or in a message for the user. Any other error, a crash or a hang is a finding, and the
first case of each kind is kept with its input. With the same seed, `--only NAME/NUMBER` repeats a case.
"""

import argparse
import faulthandler
import logging
import multiprocessing
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from cofactbench import CofactError
from cofactbench_reports import ReportError
from fuzz_targets import TARGETS, prepare

HANG = 10  # seconds of the processor's time, which a busy machine does not stretch
MEMORY = 4 * 2**30
_SHARES = {"export": 5, "study": 3, "ratings": 2}
_FORK = multiprocessing.get_context("fork")


class Hang(BaseException):
    """No `except Exception` of the product swallows it."""


def _alarm(*_):
    raise Hang


def attempt(seed, name, number):
    """Run one case. Returns its seconds, whether it was refused, and a finding's kind and traceback."""
    began, refused, finding = time.thread_time(), False, None
    try:
        signal.setitimer(signal.ITIMER_PROF, HANG)
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * HANG)  # unhandled, so it also ends a hang in compiled code
        TARGETS[name](random.Random(f"{seed}/{name}/{number}"))
    except (CofactError, ReportError):
        refused = True
    except (Exception, Hang) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = ([frame for frame in frames if "cofactbench" in frame.filename] or frames)[-1]
        finding = f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.thread_time() - began, refused, finding


class Tally:
    """Cases run in one other process, which is replaced if a case ends it."""

    def __init__(self, folder):
        self.folder, self.began, self.worker = folder, time.monotonic(), ProcessPoolExecutor(1, _FORK)
        self.cases, self.refused, self.seconds, self.findings = Counter(), Counter(), Counter(), Counter()

    def run(self, seed, name, number):
        shutil.rmtree("case")
        Path("case").mkdir()
        try:
            seconds, refused, finding = self.worker.submit(attempt, seed, name, number).result()
        except BrokenExecutor:
            seconds, refused, finding = 0, False, (f"Crash in {name}", "The process died.")
            self.worker = ProcessPoolExecutor(1, _FORK)
        self.seconds[name] += seconds
        self.cases[name] += 1
        self.refused[name] += refused
        if finding:
            self._keep(f"{seed}-{name}-{number}", *finding)

    def _keep(self, case, kind, trace):
        self.findings[kind] += 1
        if self.findings[kind] == 1:
            kept = Path(shutil.copytree("case", self.folder / case, dirs_exist_ok=True))
            (kept / "traceback").write_text(trace, errors="backslashreplace")
            print(f"Finding {case}: {kind}: {trace.splitlines()[-1][:150]!a}", flush=True)

    def show(self):
        cpu, wall = self.seconds.total() / 60, (time.monotonic() - self.began) / 60
        cases = ", ".join(f"{name} {count} ({self.refused[name]})" for name, count in self.cases.items())
        found = f"{self.findings.total()} findings of {len(self.findings)} kinds"
        print(
            f"{cpu:.1f} CPU min, {wall:.1f} wall min, {found}, {self.cases.total()} cases (refused): {cases}",
            flush=True,
        )


def fuzz(tally, seed, names, minutes, cases):
    """The targets share the time, and those with slow cases and much to reach get more."""
    shown = time.monotonic()
    while tally.seconds.total() < 60 * minutes and (names := [name for name in names if tally.cases[name] != cases]):
        name = min(names, key=lambda name: tally.seconds[name] / _SHARES.get(name, 1))
        tally.run(seed, name, tally.cases[name])
        if time.monotonic() - shown > 60:
            shown = time.monotonic()
            tally.show()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="of the processor's time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, help="the most for each target")
    parser.add_argument("--only", nargs="+", default=list(TARGETS), metavar="NAME[/NUMBER]", help=", ".join(TARGETS))
    parser.add_argument("--findings", type=Path, default="fuzz-findings", help="the folder for their inputs")
    given = parser.parse_args()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGPROF, _alarm)
    folder = given.findings.absolute()
    with tempfile.TemporaryDirectory(prefix="fuzz-") as scratch, chdir(scratch):
        prepare()
        tally = Tally(folder)
        for name, number in (each.split("/") for each in given.only if "/" in each):
            tally.run(given.seed, name, int(number))
        fuzz(tally, given.seed, [name for name in given.only if "/" not in name], given.minutes, given.cases)
        tally.worker.shutdown()
    tally.show()
    sys.exit(bool(tally.findings))


if __name__ == "__main__":
    main()
