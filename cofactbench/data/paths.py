"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """The path with `~` as the home folder. `~draft.csv` names no user, and stays; `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def stem_of(path: str | Path) -> str:
    """A file's name as that of a row or a dataset. A byte that is not UTF-8 could be neither stored nor printed."""
    return os.fsencode(Path(path).stem).decode(errors="replace")
