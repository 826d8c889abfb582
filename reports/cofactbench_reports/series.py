"""The tidy frame of scores, checked and cut into one series of examples per dataset, system and metric."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cofactbench_reports.errors import ReportError, SignatureError
from cofactbench_reports.resampling import Floats

Ints: TypeAlias = NDArray[np.intp]
Key: TypeAlias = tuple[str, str, str]

NOTHING_TO_CHECK = "nothing-to-check"
_REQUIRED = ("dataset", "system", "id", "metric", "value")


@dataclass(frozen=True)
class Series:
    """The values that apply, each the mean over seeds, by ascending position of the example in `Scores.ids`."""

    examples: Ints
    values: Floats
    signature: str = ""
    flag_shares: Mapping[str, float] = field(default_factory=dict)
    mean_of_rest: float = np.nan
    seed_means: Mapping[int, float] = field(default_factory=dict)

    def minus(self, other: Self) -> "Series":
        """The differences on the examples that both have."""
        common, mine, theirs = np.intersect1d(self.examples, other.examples, assume_unique=True, return_indices=True)
        difference = self.values[mine] - other.values[theirs]
        difference[np.isclose(self.values[mine], other.values[theirs], rtol=1e-12, atol=0)] = 0
        return Series(common, difference)


class Scores:
    """`series[dataset, system, metric]`, with the names in their order of first appearance."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if missing := [name for name in _REQUIRED if name not in frame]:
            raise ReportError(f"The scores lack the column {', '.join(missing)}; they need {', '.join(_REQUIRED)}.")
        dataset, self.datasets = _codes(frame, "dataset")
        system, self.systems = _codes(frame, "system")
        metric, self.metrics = _codes(frame, "metric")
        self._example, self.ids = _codes(frame, "id", sort=True)
        self._seed, self._seeds = _codes(frame, "seed", sort=True)
        self._signature, self._signatures = _codes(frame, "signature")
        self._flag, joined = _codes(frame, "flags")
        self._flags = [{flag.strip() for flag in flags.split(",")} - {""} for flags in joined]
        self._value = _values(frame)

        shape = (len(self.datasets), len(self.systems), len(self.metrics))
        cell = (dataset * shape[1] + system) * shape[2] + metric
        order = np.argsort((cell * len(self.ids) + self._example) * len(self._seeds) + self._seed, kind="stable")
        self.series: dict[Key, Series] = {}
        self._columns: dict[tuple[str, str], tuple[str, str]] = {}
        for rows in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1) if len(frame) else ():
            d, s, m = np.unravel_index(cell[rows[0]], shape)
            key = (self.datasets[d], self.systems[s], self.metrics[m])
            self.series[key] = self._series(key, rows)

    def _series(self, key: Key, rows: Ints) -> Series:
        signature = self._one_signature(key, rows)
        example, seed, value, flag = self._example[rows], self._seed[rows], self._value[rows], self._flag[rows]
        if len(repeated := np.flatnonzero((np.diff(example) == 0) & (np.diff(seed) == 0))):
            raise ReportError(f"{key[1]} has two {key[2]} scores for the id {self.ids[example[repeated[0]]]!r}.")
        shares: dict[str, float] = {}
        counts = np.bincount(flag, minlength=len(self._flags))
        for name in sorted(set().union(*(self._flags[i] for i in np.flatnonzero(counts)))):
            shares[name] = float(counts[[name in flags for flags in self._flags]].sum() / len(rows))
        applies = ~np.isnan(value)
        checked = applies & np.array([NOTHING_TO_CHECK not in flags for flags in self._flags])[flag]
        seeds, seed_means = _means_by(seed[applies], value[applies])
        return Series(
            *_means_by(example[applies], value[applies]),
            signature,
            shares,
            mean(value[checked]),
            dict(zip(seeds.tolist(), seed_means.tolist(), strict=True)),
        )

    def _one_signature(self, key: Key, rows: Ints) -> str:
        dataset, system, metric = key
        for code in np.flatnonzero(np.bincount(self._signature[rows])):
            found = (system, self._signatures[code])
            first = self._columns.setdefault((dataset, metric), found)
            if found[1] != first[1]:
                raise signature_clash(metric, first, found)
        return self._columns[dataset, metric][1]


def mean(values: Floats) -> float:
    """The mean, the same to the last bit in any order; NaN of nothing."""
    if not len(values):
        return np.nan
    ordered = np.sort(values)
    return float(np.clip(ordered.mean(), ordered[0], ordered[-1]))


def weighted_sum(parts: Sequence[Series], weights: Sequence[float]) -> Series:
    """Per-example values whose mean is the weighted sum of the parts' means, even where a part lacks some examples."""
    if not all(len(part.values) for part in parts):
        return Series(np.empty(0, np.intp), np.empty(0))
    examples = np.flatnonzero(np.bincount(np.concatenate([part.examples for part in parts])))
    values = np.zeros(len(examples))
    for part, weight in zip(parts, weights, strict=True):
        centre = mean(part.values)
        filled = np.full(len(examples), centre)
        stretch = len(examples) / len(part.values) - 1  # fewer examples make each weigh more in that part's mean
        filled[np.searchsorted(examples, part.examples)] = part.values + stretch * (part.values - centre)
        values += weight * filled
    seeds = [seed for seed in parts[0].seed_means if all(seed in part.seed_means for part in parts)]
    seed_means = {seed: float(np.dot([part.seed_means[seed] for part in parts], weights)) for seed in seeds}
    return Series(examples, values, mean_of_rest=mean(values), seed_means=seed_means)


def require(kind: str, name: str, known: Iterable[str]) -> None:
    """Refuse a name that the scores do not hold."""
    if name not in (names := list(dict.fromkeys(known))):
        raise ReportError(f"There are no scores for the {kind} {name!r}; there are for {', '.join(names) or 'none'}.")


def _means_by(groups: Ints, values: Floats) -> tuple[Ints, Floats]:
    counts = np.bincount(groups)
    present = np.flatnonzero(counts)
    return present, np.bincount(groups, values)[present] / counts[present]


def _codes(frame: pd.DataFrame, column: str, *, sort: bool = False) -> tuple[Ints, list[str]]:
    if column not in frame:
        return np.zeros(len(frame), np.intp), [""]
    codes, uniques = pd.factorize(frame[column], use_na_sentinel=False)
    if column in _REQUIRED and uniques.hasnans:
        raise ReportError(f"Some scores have no {column}.")
    texts: Any = np.array(["" if pd.isna(unique) else str(unique) for unique in uniques.tolist()], dtype=object)
    merged, names = pd.factorize(texts, sort=sort)
    return merged[codes], names.tolist()


def _values(frame: pd.DataFrame) -> Floats:
    try:
        values: Floats = frame["value"].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ReportError(f"Scores must be numbers: {error}.") from error
    if np.isinf(values).any():
        row = frame.iloc[int(np.isinf(values).argmax())]
        raise ReportError(f"The {row['metric']} score of {row['system']} for the id {row['id']!r} is infinite.")
    return values


def signature_clash(metric: str, first: tuple[str, str], second: tuple[str, str]) -> SignatureError:
    """The error for two systems, each with its signature of the metric."""

    def parse(signature: str) -> dict[str, str]:
        name, *parts = signature.split("|")
        return {"metric": name} | {key: value for key, _, value in (part.partition(":") for part in parts)}

    a, b = parse(first[1]), parse(second[1])
    keys = tuple(key for key in a | b if a.get(key) != b.get(key))
    found = "; ".join(
        f"{key} is {a.get(key) or 'unset'} for {first[0]} and {b.get(key) or 'unset'} for {second[0]}" for key in keys
    )
    message = f"Scores of {metric} with different signatures cannot share a column: {found or (first[1], second[1])}."
    return SignatureError(message, metric, keys)
