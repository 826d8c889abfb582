"""Rebuild the manual's results from the exports beside this file: `python -m results`."""

from cofactbench import write_atomic
from results.page import PAGES, pictures, rebuilt

if __name__ == "__main__":
    for page in PAGES:
        write_atomic(page, rebuilt(page.read_text(encoding="utf-8")))
    for file, png in pictures():
        write_atomic(file, png)
