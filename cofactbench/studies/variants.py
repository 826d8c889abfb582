"""From the names in `systems` to rows: a variant's own settings, and a cell for each point of its grid."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import product
from typing import Any

from cofactbench import registry
from cofactbench.backbone_system import SearchSettings
from cofactbench.errors import CofactError, unknown
from cofactbench.overrides import route, setting_fields
from cofactbench.settings import Settings
from cofactbench.studies.reading import StudyFile
from cofactbench.studies.schema import OTHERS, Variant

ROW_FLAGS = ("backbone", "train_limit", "trained")


@dataclass(frozen=True)
class Cell:
    """What one row is, before it meets a dataset and a seed."""

    name: str
    system: str = ""
    title: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    flags: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    variant: str = ""
    point: Mapping[str, Any] = field(default_factory=dict)
    """Its place in the variant's grid."""
    axis: str = ""


def cells(entry: str, file: StudyFile, *, from_file: bool = True) -> list[Cell]:
    """The rows of a variant, of a system, or of `NAME=FILE`."""
    variants = file.study.variants
    if (name := _variant_name(entry, file)) is not None:
        with file.at("variants", name):
            return list(_variant_cells(name, variants[name], file))
    if "=" in entry:
        name, _, path = (text.strip() for text in entry.partition("="))
        if not name:
            raise CofactError(f"{entry!r} needs a name, as in mine={path}.")
        return [Cell(name, files={OTHERS: file.path(path) if from_file else path})]
    if entry.lower() not in map(str.lower, registry.names("system")):
        raise unknown("system or variant", entry, [*registry.names("system"), *variants])
    system = registry.canonical("system", entry)
    return [Cell(system, system)]


def system_of(entry: str, file: StudyFile) -> str:
    """The name of the system behind an entry, as it was typed."""
    name = _variant_name(entry, file)
    return entry if name is None else file.study.variants[name].system or name


def routed(given: Mapping[str, Any], owners: Mapping[str, type[Settings]]) -> dict[str, dict[str, Any]]:
    """`--set`'s rules, for nested tables of settings."""
    return route(_flat(given, _keys(owners)), owners, SearchSettings)


def _variant_name(entry: str, file: StudyFile) -> str | None:
    variants = file.study.variants
    return entry if entry in variants else next((name for name in variants if name.lower() == entry.lower()), None)


def _variant_cells(name: str, variant: Variant, file: StudyFile) -> Iterator[Cell]:
    if variant.file:
        yield Cell(name, title=variant.title, files={key: file.path(path) for key, path in variant.file.items()})
        return
    if not variant.system and name.lower() not in map(str.lower, registry.names("system")):
        _refuse_misspelt_fields(variant.settings, ())
        raise CofactError(f'It needs a system, as in system = "cofactsum", or a file; no system is named {name!r}.')
    system = registry.canonical("system", variant.system or name)
    cls = registry.find("system", system)
    known = {*_keys({system: cls.settings_type}), *ROW_FLAGS}
    fixed, grid = _flat(variant.settings, known), _flat(variant.grid, known)
    _refuse_misspelt_fields(fixed, known)
    for key in fixed.keys() & grid.keys():
        raise CofactError(f"{key!r} is both set and in the grid.")
    title = variant.title or (cls.title if name.lower() == system.lower() else "") or name
    for values in product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        settings = fixed | point
        flags = {key: _flag(key, settings.pop(key), file) for key in ROW_FLAGS if key in settings}
        own = routed(settings, {system: cls.settings_type})[system]
        _refuse_lists(own, cls.settings_type)
        texts = [f"{key}={v if isinstance(v, str) else json.dumps(v, default=str)}" for key, v in point.items()]
        titled = f"{title} ({', '.join(texts)})" if texts else title
        axis = variant.axis or next(iter(grid), "")
        yield Cell(" ".join([name, *texts]), system, titled, own, flags, {}, name, point, axis)


def _flag(key: str, value: Any, file: StudyFile) -> Any:
    if isinstance(value, bool | list | dict):
        raise CofactError(f"{key} must be one value. For several, write grid.{key} = [...].")
    return file.located(key, value)


def _refuse_misspelt_fields(settings: Mapping[str, Any], known: Collection[str]) -> None:
    for key in settings:
        first = key.partition(".")[0].lower()
        if key not in known and (near := get_close_matches(first, Variant.model_fields, 1, cutoff=0.75)):
            raise unknown("key", first, near)


def _refuse_lists(settings: Mapping[str, Any], settings_type: type[Settings]) -> None:
    for key, found in setting_fields(settings_type):
        if isinstance(settings.get(key), list) and found.annotation in (int, float, bool, str):
            raise CofactError(f"{key} takes one value. For a row per value, write grid.{key} = [...].")


def _keys(owners: Mapping[str, type[Settings]]) -> set[str]:
    own = [(owner, key) for owner, settings_type in owners.items() for key, _ in setting_fields(settings_type)]
    return {text for owner, key in own for text in (key, f"{owner}.{key}")}


def _flat(given: Mapping[str, Any], known: Collection[str], prefix: str = "") -> dict[str, Any]:
    """Dotted keys, in the known ones' own spelling. TOML reads `ict.steps = 5` as a table within a table."""
    flat: dict[str, Any] = {}
    for name, value in given.items():
        key = prefix + name
        key = key if key in known else next((each for each in known if _plain(each) == _plain(key)), key)
        nested = isinstance(value, dict) and key not in known
        found = _flat(value, known, f"{key}.") if nested else {key: value}
        for twice in flat.keys() & found.keys():
            raise CofactError(f"{twice!r} is set twice.")
        flat |= found
    return flat


def _plain(key: str) -> str:
    return key.lower().replace("-", "_").replace(" ", "_")
