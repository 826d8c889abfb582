"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class CofactError(Exception):
    """A fault in the input or the environment. The command line prints it as one message, with no traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> CofactError:
    """The error for a name that is not among `known`, with the nearest ones that are."""
    choices = sorted(known)
    near = get_close_matches(name.lower(), choices, n=3)
    hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else f"Choose from: {', '.join(choices)}."
    return CofactError(f"Unknown {kind} {name!r}. {hint}")
