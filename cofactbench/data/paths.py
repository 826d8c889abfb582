"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with `~` as the home folder. `~draft.csv` names no user, and stays; `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def named_file(entry: str) -> tuple[str, Path]:
    """`NAME=FILE` as its two parts. The name is empty for `FILE` alone, which may itself hold a `=`."""
    name, _, path = entry.partition("=") if "=" in entry and not expanded(entry).exists() else ("", "", entry)
    return name, Path(path)


def stem_of(path: str | Path) -> str:
    """A file's name as that of a row or a dataset. A byte that is not UTF-8 could be neither stored nor printed."""
    return os.fsencode(Path(path).stem).decode(errors="replace")
