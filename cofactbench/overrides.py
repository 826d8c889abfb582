"""`--set`: finding whose setting a key is, and building typed settings."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from cofactbench.data.limits import TOO_DEEP
from cofactbench.errors import CofactError, unknown
from cofactbench.settings import Settings

S = TypeVar("S", bound=Settings)


def setting_fields(settings_type: type[Settings], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key of a settings class."""
    for name, field in settings_type.model_fields.items():
        key = prefix + (field.alias or name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            yield from setting_fields(field.annotation, f"{key}.")
        else:
            yield key, field


def full_key(owner: str, key: str) -> str:
    """How `--set` names a setting beyond doubt."""
    return key if key.startswith(f"{owner}.") else f"{owner}.{key}"


def route(
    given: Mapping[str, Any], owners: Mapping[str, type[Settings]], shared_by: type[Settings] | None = None
) -> dict[str, dict[str, Any]]:
    """Each owner's settings among `given`.

    `owner.key` goes to that owner, and wins. A bare key of `shared_by` goes to every owner derived from that class.
    Any other bare key must have exactly one owner, and may leave out a nested class: `steps` for `ict.steps`.
    """
    keys = {owner: dict(setting_fields(settings_type)) for owner, settings_type in owners.items()}
    qualified = {f"{owner}.{key}": (owner, key) for owner in keys for key in keys[owner]}
    routed: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    for key, value in given.items():
        if key in qualified:
            owner, own_key = qualified[key]
            routed[owner][own_key] = value
            continue
        holders = [owner for owner in keys if key in keys[owner]]
        if shared_by and key in shared_by.model_fields:
            holders = [owner for owner in holders if issubclass(owners[owner], shared_by)] or holders
        elif len(holders) > 1:
            choices = ", ".join(full_key(owner, key) for owner in holders)
            raise CofactError(f"The setting {key!r} is ambiguous. Use one of: {choices}.")
        if not holders and (nested := [(o, own) for o, own in qualified.values() if own.endswith(f".{key}")]):
            if len(nested) > 1:
                choices = ", ".join(full_key(*each) for each in nested)
                raise CofactError(f"The setting {key!r} is ambiguous. Use one of: {choices}.")
            holders, key = [nested[0][0]], nested[0][1]
        if not holders:
            bare = {own_key for _, own_key in qualified.values()}
            if not bare:
                raise CofactError(f"Unknown setting {key!r}: nothing in this run has settings.")
            raise unknown("setting", key, bare | (qualified.keys() if "." in key else set()))
        for owner in holders:
            routed[owner].setdefault(key, value)
    return routed


def build_settings(owner: str, settings_type: type[S], values: Mapping[str, Any]) -> S:
    """Settings from dotted keys. A key of a nested class changes only that field of its default."""
    fields = dict(setting_fields(settings_type))
    nested: dict[str, Any] = {
        field.alias or name: field.default.model_dump()
        for name, field in settings_type.model_fields.items()
        if isinstance(field.default, Settings)
    }
    for key, value in values.items():
        if key not in fields:
            raise unknown(f"setting of {owner}", key, fields)
        *parents, last = key.split(".")
        place = nested
        for parent in parents:
            place = place.setdefault(parent, {})
        optional = type(None) in get_args(fields[key].annotation)
        place[last] = None if optional and str(value).lower() in ("none", "null") else value
    try:
        return settings_type.model_validate(nested)
    except RecursionError:  # a setting may parse its text as JSON
        raise CofactError(f"The settings of {owner} are not valid: {TOO_DEEP}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(part) for part in first["loc"]]
        blamed = next((k for size in range(len(path), 0, -1) if (k := ".".join(path[:size])) in fields), None)
        cause = first["msg"].removeprefix("Value error, ")
        if blamed is None:
            raise CofactError(f"The settings of {owner} are not valid: {cause}.") from None
        given = "" if first["type"] == "missing" else f"={first['input']}"
        raise CofactError(f"The setting {full_key(owner, blamed)}{given} is not valid: {cause}.") from None
