"""Rebuild the tables of docs/results.md from the exports beside this file: `python -m results`."""

from cofactbench import write_atomic
from results.page import PAGE, rebuilt

if __name__ == "__main__":
    write_atomic(PAGE, rebuilt(PAGE.read_text(encoding="utf-8")))
