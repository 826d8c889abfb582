"""What a metric is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, SupportsFloat, TypeAlias, TypeVar

from cofactbench.records import Label, Sample, Score
from cofactbench.settings import Settings, checkpoints

if TYPE_CHECKING:
    from cofactbench.context import Context

S = TypeVar("S", bound=Settings)
Scores: TypeAlias = Sequence[Score | SupportsFloat | None]


class Metric(ABC, Generic[S]):
    """Scores summaries. Importing its module and building it must be cheap: load models inside `score`."""

    name: ClassVar[str]
    """Set by the registry."""
    title: ClassVar[str] = ""
    """The column's heading; the name by default."""
    version: ClassVar[str] = "1"
    """Raise it whenever the numbers change, so that stored scores are computed again."""
    settings_type: ClassVar[type[Settings]] = Settings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Settings for `--models paper` and `--models compact`, where they differ from the fields' defaults."""
    argument: ClassVar[str | None] = None
    """The setting that `NAME:VALUE` fills, as in `evaluate:bleu`."""
    source: ClassVar[str] = ""
    """The paper that defines it."""
    departures: ClassVar[str] = ""
    """How it differs from that paper's code."""

    higher_is_better: ClassVar[bool | None] = True
    """`None` for a description, such as length, which has no best."""
    bounds: tuple[float, float] | None = None
    """The least and the greatest score."""
    factuality: ClassVar[bool] = False
    """A factuality metric never sees an empty summary or source: those get its worst value, and a flag."""
    needs_reference: bool = False
    needs_parser: ClassVar[bool] = False
    """Whether it calls `Context.parse`, so that the parser is fetched before any long work."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @property
    def percent(self) -> bool:
        """Whether tables print it times 100: by default, if its bounds lie within -1 and 1."""
        return self.bounds is not None and max(map(abs, self.bounds)) <= 1

    @property
    def label(self) -> Label | None:
        """How close these settings are to the published metric."""
        return None

    def models(self) -> dict[str, str]:
        """The checkpoints that `score` will load, by setting."""
        return checkpoints(self.settings)

    def fingerprint(self) -> str:
        """Whatever else decides the numbers, such as the hash of a script or of fitted weights."""
        return ""

    def prepare(self, context: Context) -> None:
        """Raise `CofactError` if `score` could not work. Called before any long work; `models` are fetched by then."""

    @abstractmethod
    def score(self, samples: list[Sample], context: Context) -> Scores:
        """One score per sample, in order, whatever else is in the batch."""
