"""What a study file may say. Keys are matched as people type them: `Train-Limit`, `dataset` or `datasets`."""

from collections.abc import Iterable, Mapping
from math import prod
from string import digits
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, model_validator

from cofactbench.data.columns import simple
from cofactbench.errors import unknown
from cofactbench.options import Names, Options, flag
from cofactbench.settings import Settings
from cofactbench.views import Kind

T = TypeVar("T")

MAX_CELLS = 256
OTHERS = "default"
_SYNONYMS = {"set": "settings", "option": "settings", "type": "kind"}
_OWN_KEYS = {
    "results": ("reported",),
    "pairwise": ("criterion", "judges", "margin"),
    "case": ("focus", "marks", "id"),
    "extractiveness": ("against",),
}


def _loose(key: str) -> str:
    return simple(key).removesuffix("s")


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number, not true or false")
    return value


def _digit(value: Any) -> Any:
    return int(value) if value in tuple(digits) else value


def _listed(value: Any) -> Any:
    """One value as a list of one, and `"0, 1"` as two."""
    return value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]


def _each_once(seeds: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(seeds))


def _each_dataset(value: Any) -> Any:
    return {name.lower(): each for name, each in value.items()} if isinstance(value, dict) else {OTHERS: value}


def _by_name(value: Any) -> Any:
    """`[[tables]]` sections with a `name` each, as `[tables.NAME]` sections."""
    if not isinstance(value, list):
        return value
    named: dict[str, Any] = {}
    for place, section in enumerate(value, 1):
        key = next((key for key in section if _loose(key) == "name"), None) if isinstance(section, dict) else None
        if key is None or not isinstance(section[key], str):
            raise ValueError(f"number {place} has no name")
        if section[key] in named:
            raise ValueError(f"two are named {section[key]!r}")
        named[section[key]] = {other: each for other, each in section.items() if other != key}
    return named


def _pairs(value: Any) -> Any:
    """`["key=value"]`, as on the command line."""
    if isinstance(value, list) and all(isinstance(item, str) and "=" in item for item in value):
        return {key.strip(): text.strip() for key, _, text in (item.partition("=") for item in value)}
    return value


def _axes(grid: Any, prefix: str = "") -> Any:
    if not isinstance(grid, dict):
        return grid
    axes: dict[str, Any] = {}
    for key, values in grid.items():
        axes |= _axes(values, f"{prefix}{key}.") if isinstance(values, dict) else {prefix + key: values}
    return axes


def _within_limit(grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if prod(map(len, grid.values())) > MAX_CELLS:
        sizes = " x ".join(str(len(values)) for values in grid.values())
        raise ValueError(f"it has {sizes} cells, and the limit is {MAX_CELLS}")
    for key, values in grid.items():
        if not values:
            raise ValueError(f"{key} has no values")
        if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
            raise ValueError(f"{key} has the value {repeated[0]!r} twice")
    return grid


_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Count: TypeAlias = Annotated[int, Field(gt=0), BeforeValidator(_not_a_truth_value)]
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_not_a_truth_value)]
PerDataset: TypeAlias = Annotated[dict[str, T], BeforeValidator(_each_dataset)]
Named: TypeAlias = Annotated[dict[str, T], BeforeValidator(_by_name)]
Values: TypeAlias = Annotated[dict[str, Any], BeforeValidator(_pairs)]


def for_dataset(values: Mapping[str, T], dataset: str) -> T | None:
    return values.get(dataset.lower(), values.get(OTHERS))


class _Section(Settings):
    @model_validator(mode="before")
    @classmethod
    def _spelled(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("it must be a [section] of keys, and is a single value or a list")
        fields = {_loose(name): name for name in cls.model_fields}
        fields |= {synonym: name for synonym, name in _SYNONYMS.items() if name in cls.model_fields}
        found: dict[str, Any] = {}
        others = {}
        for key, value in given.items():
            if (name := fields.get(_loose(key))) is None:
                others[key] = value
            elif name in found:
                raise ValueError(f"{key!r} repeats the key {name!r}")
            elif simple(key) == "seeds" and not isinstance(value, list) and "," not in str(value):
                raise ValueError(f"write {key} as a list, such as [0, 1, 2], or one seed as seed = {value}")
            else:
                found[name] = value
        return cls._with_others(found, others)

    @classmethod
    def _with_others(cls, found: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
        for key in others:
            if options := [name for name in Options.model_fields if _loose(name) == _loose(key)]:
                raise ValueError(f"{key!r} cannot be set here. Use {flag(options[0])} on the command line")
            raise ValueError(str(unknown("key", key, cls.model_fields)))
        return found

    def given(self, among: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in among if name in self.model_fields_set}


class Variant(_Section):
    """A row: a system under its own settings, a row for each cell of a grid, or summaries from a file."""

    system: str = ""
    title: str = ""
    axis: str = ""
    file: PerDataset[str] = Field(default_factory=dict)
    grid: Annotated[
        dict[str, Annotated[list[Any], BeforeValidator(_listed)]], BeforeValidator(_axes), AfterValidator(_within_limit)
    ] = Field(default_factory=dict)
    settings: Values = Field(default_factory=dict)

    @classmethod
    def _with_others(cls, found: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
        """Settings may stand beside `system`."""
        settings = _pairs(found.get("settings", {}))
        if not isinstance(settings, dict):
            return found
        if twice := settings.keys() & others.keys():
            raise ValueError(f"{twice.pop()!r} is set twice")
        return found | {"settings": settings | others}

    @model_validator(mode="after")
    def _file_stands_alone(self) -> Self:
        if self.file and (extra := [*self.given(["system", "grid"]), *self.settings]):
            raise ValueError(f"summaries from a file take a title and nothing else, so no {extra[0]!r}")
        return self


class Setup(_Section):
    """What to run. At the top of the file it holds for every table, and a table may say otherwise."""

    systems: Names = ()
    baseline: str | None = None
    datasets: Names = ()
    data: str | None = None
    split: str | None = None
    limit: PerDataset[Count] = Field(default_factory=dict)
    train_limit: Count | None = None
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), BeforeValidator(_listed), AfterValidator(_each_once)] = (0,)
    backbone: str | None = None
    trained: str | None = None
    metrics: Names = ()
    avg: Names = ()
    models: Annotated[Literal["paper", "compact"] | None, _Lower] = None
    encoding: str | None = None
    columns: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(default_factory=dict)
    settings: Values = Field(default_factory=dict)


class Part(Setup):
    """A table or a figure."""

    kind: Annotated[Kind | None, _Lower] = None
    caption: str = ""
    like: str | None = None
    first_dataset: Annotated[bool | str, _Lower] = False
    reported: Annotated[Literal[1, 4, 5, 6] | None, BeforeValidator(_digit), BeforeValidator(_not_a_truth_value)] = None
    criterion: Annotated[Literal["consistency", "informativeness"], _Lower] = "consistency"
    judges: Names = ()
    margin: NonNegativeFloat = 0.05
    focus: str | None = None
    marks: str | None = None
    id: Annotated[str | None, BeforeValidator(lambda value: str(value) if type(value) is int else value)] = None
    against: str = "coverage"

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        for kind, keys in _OWN_KEYS.items():
            if kind != (self.kind or "results") and (stray := self.given(keys)):
                raise ValueError(f'{next(iter(stray))!r} needs kind = "{kind}"')
        return self


class Study(Setup):
    title: str = "Results"
    dtype: Annotated[Literal["auto", "float32", "bfloat16"] | None, _Lower] = None
    plugins: Names = ()
    ratings: Names = ()
    variants: Named[Variant] = Field(default_factory=dict)
    tables: Named[Part] = Field(default_factory=dict)
    figures: Named[Part] = Field(default_factory=dict)
