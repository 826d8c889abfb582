"""What a table must know about its metrics and systems."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

STAND_IN = "stand-in"


@dataclass(frozen=True)
class MetricInfo:
    """A column. `higher_is_better` is `None` for a description, such as length; `percent` prints it times 100."""

    name: str
    title: str = ""
    higher_is_better: bool | None = True
    percent: bool = True
    factuality: bool = False
    label: str | None = None

    @property
    def heading(self) -> str:
        """The title, or else the name."""
        return self.title or self.name

    @property
    def scale(self) -> int:
        """What values are multiplied by for print."""
        return 100 if self.percent else 1

    def digits(self, values: Iterable[float | None]) -> int:
        """The decimals of a column: four where all its values are below 1 and it is not printed times 100."""
        return 4 if not self.percent and all(abs(value or 0) < 1 for value in values) else 2


@dataclass(frozen=True)
class SystemInfo:
    """A row. `dependent_on` names the metrics that the system consulted, which are no independent evidence for it.

    `signature` holds its backbone and settings: one string, or one per dataset.
    """

    name: str
    title: str = ""
    label: str | None = None
    dependent_on: tuple[str, ...] = ()
    signature: str | Mapping[str, str] = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "dependent_on", tuple(self.dependent_on))  # JSON gives a list

    @property
    def heading(self) -> str:
        """The title, or else the name."""
        return self.title or self.name

    def signature_on(self, dataset: str) -> str:
        """The signature that holds for a dataset."""
        return self.signature if isinstance(self.signature, str) else self.signature.get(dataset, "")


AVG = MetricInfo("avg", "AVG")


class Metrics(dict[str, MetricInfo]):
    """Metrics by name, with defaults for those that nobody described."""

    def __init__(self, metrics: Iterable[MetricInfo]) -> None:
        super().__init__({metric.name: metric for metric in (AVG, *metrics)})

    def __missing__(self, name: str) -> MetricInfo:
        return MetricInfo(name)


class Systems(dict[str, SystemInfo]):
    """Systems by name, with defaults for those that nobody described."""

    def __init__(self, systems: Iterable[SystemInfo]) -> None:
        super().__init__({system.name: system for system in systems})

    def __missing__(self, name: str) -> SystemInfo:
        return SystemInfo(name)
