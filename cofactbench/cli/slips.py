"""Slips on the command line that would cost a wrong run, or an input file."""

import re
from collections.abc import Mapping
from os.path import realpath
from pathlib import Path
from typing import Any

from cofactbench import registry
from cofactbench.data.paths import expanded
from cofactbench.data.splits import HUB, split_files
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
    if outputs and (data := arguments.get("data")) and not data.startswith(HUB):
        splits = ("train", "validation", "test", arguments.get("split") or "test")
        datasets = {name.lower() for word in (*registry.names("dataset"), *words) for name in _parts(word)}
        places = [data, *(folder for folder in expanded(data).glob("*/") if folder.name.lower() in datasets)]
        inputs.update(_real(file) for place in places for split in splits for file in split_files(place, split))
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
