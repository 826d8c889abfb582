"""Slips on the command line that would cost a wrong run, or an input file."""

import re
from collections.abc import Iterator, Mapping
from os.path import realpath
from pathlib import Path
from typing import Any

from cofactbench.data.formats import SUFFIXES
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError
from cofactbench.options import flag

_OUTPUTS = ("output", "samples")


def refuse_slips(arguments: Mapping[str, Any]) -> None:
    """An empty value, as an unset shell variable gives; and an output that would replace an input or another output."""
    given = {name: value if isinstance(value, list | tuple) else [value] for name, value in arguments.items()}
    if empty := [name for name, values in given.items() if "" in values]:
        raise CofactError(f"{flag(empty[0])} is empty. Give it a value, or leave it out.")
    paths = (part for name in given.keys() - {"settings"} for value in given[name] for part in _parts(str(value)))
    if homeless := [path for path in paths if path.startswith("~") and expanded(path) == Path(path)]:
        raise CofactError(
            f"{homeless[0]} begins with ~, and names no user's home. For a file so named, write ./ first."
        )
    outputs = {name: _real(arguments[name]) for name in _OUTPUTS if arguments.get(name)}
    if len(set(outputs.values())) < len(outputs) and not str(arguments["output"]).startswith("/dev/"):
        raise CofactError("--output and --samples name the same file.")
    words = [str(value) for name, values in given.items() if name not in _OUTPUTS for value in values if value]
    inputs = {_real(part) for word in words for part in _parts(word)}
    inputs.update(_splits(_real(arguments["data"])) if arguments.get("data") else ())
    for name, path in outputs.items():
        if path in inputs and path.is_file():
            raise CofactError(
                f"{flag(name)} {arguments[name]} would replace an input of this command. Name another file."
            )


def _real(path: object) -> Path:
    return Path(realpath(expanded(str(path))))


def _parts(word: str) -> list[str]:
    """What may be a path in `a,NAME=FILE`."""
    return [word, *(part.strip() for part in re.split("[,=]", word))]


def _splits(folder: Path) -> Iterator[Path]:
    for file in (*folder.glob("*"), *folder.glob("*/*")):
        named = re.search(r"(^|[-_. ])(train(ing)?|val(id(ation)?)?|dev|test(ing)?)[-.]", file.name.lower())
        if named and file.suffix.lower() in (*SUFFIXES, ".source", ".target"):
            yield _real(file)
