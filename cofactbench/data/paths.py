"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """The path with `~` as the home folder. `~draft.csv` names no user, and stays; `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
