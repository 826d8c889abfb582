"""The flags that commands share. The Python API takes the same, as keywords."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from cofactbench.data import ReadOptions
from cofactbench.errors import CofactError, unknown
from cofactbench.settings import Settings


def split_names(value: Any) -> Any:
    """`"a, b"` and `["a,b"]` as `("a", "b")`, each name once."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return value
    return tuple(dict.fromkeys(name.strip() for item in items for name in item.split(",") if name.strip()))


def _pairs(value: Any) -> Any:
    """`["key=value", ...]` as a dictionary."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    if broken := [item for item in items if "=" not in item]:
        raise ValueError(f"{broken[0]!r} is not of the form key=value")
    return {key.strip(): text for key, _, text in (item.partition("=") for item in items)}


def _shard(value: Any) -> tuple[int, int]:
    """Job arrays count from 0 or from 1, so shard 0 is shard N, and either range covers every example."""
    found = re.fullmatch(r" *(\d{1,9}) */ *(\d{1,9}) *", value if isinstance(value, str) else "")
    if not found or not int(found[1]) <= int(found[2]) > 0:
        raise ValueError("it must be I/N, such as 2/8, with I at most N")
    return int(found[1]) or int(found[2]), int(found[2])


_Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(split_names)]


class Options(Settings):
    dataset: Names = ()
    """sample (the default), xsum, cnndm or a plugin's; several with commas."""
    data: Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))] = None
    """In place of the Hub: a folder with train, validation and test files, or one file to evaluate on."""
    split: str = "test"
    """The split to evaluate on."""
    limit: PositiveInt | None = None
    """A random subset of the split: the same for every system and seed, a smaller one within a larger."""
    train_limit: PositiveInt | None = None
    """A random subset of the training split."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """For training and sampling; never the subset."""
    backbone: Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))] = None
    """The summarizer: a Hub name or folder, of the PEGASUS, BART or T5 family."""
    trained: Path | None = None
    """Use the parts that `train` wrote to this folder."""
    metrics: Names = ()
    """The columns, with commas. Default: rouge-l, qafacteval, qags, factcc, ft-c, ft-o."""
    avg: Names = ()
    """The factuality columns behind AVG. Default: the paper's five."""
    models: Annotated[Literal["paper", "compact"] | None, _Lower] = None
    """The checkpoints behind metrics and systems: paper (default for xsum and cnndm) or compact."""
    settings: Annotated[dict[str, Any], BeforeValidator(_pairs)] = Field(default_factory=dict)
    """key=value, such as num_beams=4, ict.steps=200 or cad.alpha=0.5. Repeatable."""
    plugin: Annotated[tuple[Path, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | Path) else v)] = ()
    """A Python file that defines metrics, systems, scorers or datasets. Repeatable."""
    device: Annotated[str, _Lower] = "auto"
    """auto, cpu, cuda or cuda:N."""
    dtype: Annotated[Literal["auto", "float32", "bfloat16"], _Lower] = "auto"
    """auto (bfloat16 where the hardware has it), float32 or bfloat16."""
    batch_size: Annotated[PositiveInt | None, BeforeValidator(lambda v: None if v == "auto" else v)] = None
    """Inputs per model call. Default: auto."""
    store: Path = Path("cofactbench-store")
    """The folder for summaries, scores and trained parts."""
    shard: Annotated[tuple[int, int] | None, BeforeValidator(_shard)] = None
    """I/N: only the I-th of N parts of the examples, into a store of its own inside --store. See `merge`."""
    encoding: str = "utf-8"
    """Of the text files that are read."""
    column: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(default_factory=dict)
    """field=name, for a column with an unusual name, such as document=body. Repeatable."""

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions.from_flags(self.encoding, [f"{field}={name}" for field, name in self.column.items()])


def flag(name: str) -> str:
    """How the command line spells an option."""
    return "--set" if name == "settings" else "--" + name.replace("_", "-")


def parse_options(**given: Any) -> Options:
    """`None` stands for a flag that was not given."""
    for name in given.keys() - Options.model_fields.keys():
        raise unknown("option", name, Options.model_fields)
    try:
        return Options(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise CofactError(f"{flag(str(first['loc'][0]))} {first['input']}: {cause}.") from None
