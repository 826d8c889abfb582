"""What the registry knows of a dataset, and the three that are built in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from cofactbench.data.splits import load_split
from cofactbench.records import Example


@dataclass(frozen=True)
class Dataset:
    """A corpus by name. `load` takes a split's name, and raises `CofactError` for one that it lacks."""

    name: str
    title: str
    load: Callable[[str], Sequence[Example]]
    models: Literal["paper", "compact"] = "compact"  # the default of --models
    backbone: str | None = None  # the backbone of the `paper` set
    defaults: Mapping[str, Any] = field(default_factory=dict)  # settings, as --set would give them
    note: str = ""  # for the table's caption
    full_size: bool = False  # large enough to train for the published number of steps
    source: str | None = None  # what `load` reads, as --data would name it


_XSUM, _CNNDM = "hub:EdinburghNLP/xsum", "hub:abisee/cnn_dailymail:3.0.0"

SAMPLE = Dataset(
    "sample",
    "Sample",
    partial(load_split, Path(__file__).with_name("sample")),
    note="The sample is model-written fiction: this is a demonstration, and no evidence about any system.",
)
XSUM = Dataset(
    "xsum",
    "XSum",
    partial(load_split, _XSUM),
    models="paper",
    backbone="google/pegasus-xsum",
    full_size=True,
    source=_XSUM,
)
CNNDM = Dataset(
    "cnndm",
    "CNN/DailyMail",
    partial(load_split, _CNNDM),
    models="paper",
    backbone="google/pegasus-cnn_dailymail",
    full_size=True,
    source=_CNNDM,
)
