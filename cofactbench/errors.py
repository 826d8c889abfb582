"""Errors as users are meant to read them."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class CofactError(Exception):
    """A fault in the input or the environment. The command line prints it as one message, with no traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> CofactError:
    """The error for a name that is not among `known`, with the nearest ones that are."""
    choices = sorted(known)
    near = get_close_matches(name.lower(), choices, n=3)
    hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else f"Choose from: {', '.join(choices)}."
    return CofactError(f"Unknown {kind} {name!r}. {hint}")


def describe(error: BaseException) -> str:
    """An error as one line. One that we did not foresee says where it was raised."""
    if isinstance(error, CofactError):
        return str(error)
    if isinstance(error, SyntaxError):  # its text has the place
        return f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def first_line(error: Exception) -> str:
    """A library's message, to quote within one of ours."""
    return str(error).strip().split("\n")[0].split(" (Request ID")[0].rstrip(".") or type(error).__name__
