"""Typed settings: the base class, and fields that name a checkpoint."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

_CHECKPOINT = object()

ModelName: TypeAlias = Annotated[str, _CHECKPOINT]
"""A Hub name or a folder. It is fetched before any long work, and its weights are part of every store key."""

OptionalModelName: TypeAlias = Annotated[str | None, _CHECKPOINT]


class Settings(BaseModel):
    """Base of every component's settings. Fields are the keys of `--set`; a nested `Settings` gives dotted keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        protected_namespaces=(),
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        validate_by_name=True,
    )


def leaves(settings: Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
    """Every setting's dotted key, field and value."""
    for name, field in type(settings).model_fields.items():
        key, value = prefix + (field.alias or name), getattr(settings, name)
        if isinstance(value, Settings):
            yield from leaves(value, f"{key}.")
        else:
            yield key, field, value


def checkpoints(settings: Settings) -> dict[str, str]:
    """The checkpoints that the settings name, by key."""
    return {key: value for key, field, value in leaves(settings) if _CHECKPOINT in field.metadata and value}
