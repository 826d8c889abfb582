"""From a study's file to its tables and figures, each with all that it inherits. Every mistake names its key."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cofactbench.data.limits import MAX_DEPTH, TOO_DEEP
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, unknown
from cofactbench.studies.schema import Part, Setup, Study
from cofactbench.study_results import ONLY_TABLE

MAX_CHARACTERS = 100_000
_MAX_DOTS = 1000  # tomllib takes quadratic time and memory for a dotted key
_BUNDLED = Path(__file__).parent
_INHERITED = (*Setup.model_fields, "first_dataset")
_HINTS = {
    r"[“”‘’]": 'Use straight quotes, as in "text".',
    r"\xa0": "Type a plain space in place of the no-break space.",
    r"\\": "Within double quotes a backslash is an escape. Write a path in single quotes, or with /.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"^\s*\[[^\]\"']*[^\w\s.\[\]-][^\]]*\]|^\s*\[[^\]\"']*\w \w": 'Quote such a name, as in [variants."w/o DDA"].',
    r"^[^=\[]*:": "Write key = value.",
    r"[=\[,]\s*\.\d": "Write 0.5, not .5.",
    r"=\s*\[?\s*(?!true|false)[A-Za-z]": "Put text in quotes, and leave out a key that has no value.",
}


class StudyError(CofactError):
    """A mistake whose place in the file is already named."""


@dataclass(frozen=True)
class StudyFile:
    name: str
    folder: Path
    """Paths in the file are relative to it."""
    study: Study

    @contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Name this place in any error."""
        try:
            yield
        except StudyError:
            raise
        except CofactError as error:
            raise _error(self.name, keys, str(error)) from error

    def place(self, name: str) -> tuple[str, ...]:
        """The section of a table or figure."""
        return ("figures", name) if name in self.study.figures else ("tables", name) * (name in self.study.tables)

    def path(self, text: str) -> str:
        if text.startswith("~") and expanded(text) == Path(text):
            raise CofactError(f"{text}: there is no such home folder.")
        return text if text.startswith(("hub:", "~")) else str(self.folder / text)

    def located(self, option: str, value: Any) -> Any:
        """An option's value, as a path from the file's folder where it is one."""
        if not isinstance(value, str) or option not in ("data", "trained", "backbone"):
            return value
        return value if option == "backbone" and not os.path.isdir(self.path(value)) else self.path(value)  # noqa: PTH112

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Each table and figure with the keys of the one that it is `like`. A file with none has one table."""
        study = self.study
        for name in study.tables.keys() & study.figures.keys():
            raise _error(self.name, ["figures", name], "A table has this name too.")
        parts: dict[str, Part] = {}
        for name, part in ({**study.tables, **study.figures} or {ONLY_TABLE: Part()}).items():
            keys: dict[str, Any] = {"kind": part.kind or ("sweep" if name in study.figures else "results")}
            if part.like is not None:
                with self.at(*self.place(name), "like"):
                    if part.like not in parts:
                        raise unknown("earlier table or figure", part.like, parts or ["none"])
                keys |= parts[part.like].given(_INHERITED) | part.given(_INHERITED)
                keys["settings"] = merged(parts[part.like].settings, part.settings)
            parts[name] = part.model_copy(update=keys)
        return parts


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings, of which the later win."""
    both = {key for key in earlier if isinstance(earlier[key], dict) and isinstance(later.get(key), dict)}
    return {**earlier, **later, **{key: merged(earlier[key], later[key]) for key in both}}


def read_study(name: str | Path) -> StudyFile:
    """A TOML file, or a bundled study by name."""
    bundled = {file.stem: file for file in _BUNDLED.glob("*.toml")}
    path = bundled.get(str(name).lower()) or expanded(name)
    if not path.is_file():
        raise CofactError(f"There is no study file {name}. Name a TOML file, or a bundled study: {', '.join(bundled)}.")
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except UnicodeError as error:
        raise _error(str(name), (), "It is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    return parse_study(text, str(name), Path() if path.parent == _BUNDLED else path.parent)


def parse_study(text: str, name: str = "study", folder: Path = Path()) -> StudyFile:
    try:
        file = StudyFile(name, folder, Study.model_validate(_toml(text, name)))
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "literal_error" and isinstance(first["input"], str) and "'" in cause:
            cause = str(unknown("value", first["input"], re.findall(r"'(\w+)'", cause)))
        elif first["type"] != "value_error":
            cause = f"{cause.replace('a valid tuple', 'a list')}, and is {json.dumps(first['input'], default=str)[:60]}"
        raise _error(name, [key for key in first["loc"] if isinstance(key, str) and key != "default"], cause) from None
    _ = file.parts
    return file


def _toml(text: str, name: str) -> dict[str, Any]:
    lines = text.split("\n")
    if len(text) > MAX_CHARACTERS:
        raise _error(name, (), f"It has more than {MAX_CHARACTERS:,} characters, which is the limit.")
    if any(line.count(".") > _MAX_DOTS for line in lines):
        raise _error(name, (), f"A line has more than {_MAX_DOTS:,} dots, which is the limit.")
    try:
        content = tomllib.loads(text)
    except RecursionError:
        raise _error(name, (), TOO_DEEP) from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = (lines[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]).strip()[:200]
        hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")
        if "twice" in str(error) or "overwrite" in str(error):
            hint = "A key or a section may stand only once."
        raise _error(name, (), f"It is not valid TOML. {error}: {line!r}. {hint}") from None
    level: list[Any] = [content]
    for _ in range(MAX_DEPTH):
        if any(isinstance(item, str) and "\0" in item for item in level):
            raise _error(name, (), "A text holds the character U+0000.")
        if any(isinstance(item, int) and item.bit_length() > 64 for item in level):
            raise _error(name, (), "A whole number has more than 64 bits, which is the limit.")
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [each for items in nested for each in items]
    if level:
        raise _error(name, (), TOO_DEEP)
    return content


def _error(name: str, keys: list[str] | tuple[str, ...], cause: str) -> StudyError:
    place = ".".join(key if re.fullmatch(r"[\w-]+", key) else json.dumps(key, ensure_ascii=False) for key in keys)
    cause = cause.strip()
    return StudyError(f"{name}{f', at {place}' * bool(place)}: {cause}{'.' * (cause[-1:] not in '.?')}")
