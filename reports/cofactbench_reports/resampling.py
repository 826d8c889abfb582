"""Bootstrap intervals and paired tests for many samples at once.

Resampling is one matrix product of all samples with shared random weights. A sample's result depends on its values
alone: they are sorted, the weights of position i are always the same, and the sums are of whole numbers, so exact.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

ALPHA = 0.05
POWER = 0.8
RESAMPLES = 4_000
PERMUTATIONS = 9_999
_EXACT_UP_TO = 13  # 2^13 sign patterns are fewer than PERMUTATIONS
_BLOCK = 256
_NORMAL = NormalDist()


def intervals(samples: Sequence[Floats]) -> list[tuple[float, float]]:
    """95% intervals for the means: a Poisson bootstrap with BCa's corrections, widened as Student's t is.

    Fewer than two values have no interval.
    """
    result = [(float(s[0]), float(s[0])) if len(s) > 1 else (math.nan, math.nan) for s in samples]
    varied = {i: np.sort(s) for i, s in enumerate(samples) if len(s) > 1 and s.min() < s.max()}
    whole = [_to_whole_numbers(s - s.mean()) for s in varied.values()]
    sizes = sorted({len(s) for s in varied.values()})
    sums = _weighted_sums([w for w, _ in whole] + [np.ones(n) for n in sizes], _poisson_weights, RESAMPLES)
    totals = dict(zip(sizes, sums[len(whole) :], strict=True))
    for (i, sample), (_, unit), weighted in zip(varied.items(), whole, sums, strict=False):
        total = totals[len(sample)]
        shifts = weighted[total > 0] / total[total > 0] * unit
        low, high = np.quantile(shifts, _bca_levels(sample, shifts))
        bounds = np.clip(sample.mean() + np.array([min(low, 0), max(high, 0)]), sample[0], sample[-1])
        result[i] = (float(bounds[0]), float(bounds[1]))
    return result


def paired_p_values(differences: Sequence[Floats]) -> list[float]:
    """Two-sided sign-flip permutation tests that each mean difference is 0. A tie counts against significance."""
    result = [1.0 if len(d) else math.nan for d in differences]
    moved = {i: _to_whole_numbers(np.sort(d[d != 0]))[0] for i, d in enumerate(differences) if d.any()}
    sizes = [np.sort(np.abs(d)) for d in moved.values()]
    sampled = iter(_weighted_sums([s for s in sizes if len(s) > _EXACT_UP_TO], _random_signs, PERMUTATIONS))
    for (i, difference), size in zip(moved.items(), sizes, strict=True):
        observed = abs(difference.sum()) - len(size)  # less the most that rounding can have moved two sums apart
        if len(size) <= _EXACT_UP_TO:
            result[i] = float(np.mean(np.abs(_all_signs(len(size)) @ size) >= observed))
            continue
        extreme = int(np.sum(np.abs(next(sampled)) >= observed))
        result[i] = (extreme + 1) / (PERMUTATIONS + 1)
        if not extreme:  # Hoeffding's bound goes below the sampling's floor, which Holm's factor could lift past ALPHA
            result[i] = min(result[i], 2 * math.exp(-min(observed**2 / (2 * np.square(size).sum()), 700)))
    return result


def holm(p_values: Sequence[float]) -> Floats:
    """Holm's step-down correction. NaN is no test, and stays NaN."""
    p = np.array(p_values, dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return p


def examples_needed(difference: Floats, tests: int = 1) -> int | None:
    """How many examples would show a difference of this size and spread with 80% power, as one of `tests` tests."""
    ordered = np.sort(difference)
    if len(ordered) < 2 or abs(ordered.mean()) <= 1e-12 * np.abs(ordered).max():
        return None
    z = _NORMAL.inv_cdf(1 - ALPHA / tests / 2) + _NORMAL.inv_cdf(POWER)
    fewest = math.floor(math.log2(2 * tests / ALPHA)) + 1  # no sign-flip test of fewer reaches that level
    return max(math.ceil((z * ordered.std(ddof=1) / ordered.mean()) ** 2), fewest, len(ordered) + 1)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided sign test; ties are left out by the caller."""
    from scipy.special import bdtr

    return 1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def _bca_levels(sample: Floats, shifts: Floats) -> list[float]:
    """The quantiles to read off: Efron's bias and acceleration, around Student's t in place of the normal."""
    from scipy.special import stdtrit

    centred = (sample - sample.mean()) / np.ptp(sample)
    acceleration = np.sum(centred**2 * centred) / (6 * np.sum(centred**2) ** 1.5)
    tie = 1e-9 * np.ptp(sample)
    bias = _NORMAL.inv_cdf(float(np.mean(shifts < -tie) + np.mean(shifts <= tie)) / 2)
    t = float(stdtrit(len(sample) - 1, 1 - ALPHA / 2))
    return [_NORMAL.cdf(bias + z / max(1 - acceleration * z, 1e-3)) for z in (bias - t, bias + t)]


def _to_whole_numbers(values: Floats) -> tuple[Floats, float]:
    """Multiples of a unit so small that nothing is lost, and so large that weighted sums stay below 2^53."""
    unit = max(float(np.sort(np.abs(values)).sum()) / 2**48, math.ulp(0))
    return np.rint(values / unit), unit


def _weighted_sums(samples: Sequence[Floats], weights: Callable[[int, int], Floats], draws: int) -> Floats:
    """[samples, draws]. `weights(start, count)` gives [count, draws] for the positions from `start`."""
    padded = np.zeros((len(samples), max(map(len, samples), default=0)))
    for row, sample in zip(padded, samples, strict=True):
        row[: len(sample)] = sample
    sums = np.zeros((len(samples), draws))
    for start in range(0, padded.shape[1], _BLOCK):
        block = padded[:, start : start + _BLOCK]
        sums += block @ weights(start, block.shape[1])
    return sums


def _poisson_quantiles() -> Floats:
    cumulative = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(16)])
    return np.searchsorted(cumulative, (np.arange(2**16) + 0.5) / 2**16).astype(float)


_POISSON = _poisson_quantiles()


def _poisson_weights(start: int, count: int) -> Floats:
    random = np.random.default_rng([0, start])
    return _POISSON.take(random.integers(2**16, size=(count, RESAMPLES), dtype=np.uint16))


def _random_signs(start: int, count: int) -> Floats:
    octets = np.random.default_rng([1, start]).integers(256, size=(count, -(-PERMUTATIONS // 8)), dtype=np.uint8)
    return (np.unpackbits(octets, axis=1, count=PERMUTATIONS).view(np.int8) * 2 - 1).astype(float)


def _all_signs(count: int) -> Floats:
    return ((np.arange(2**count)[:, None] >> np.arange(count) & 1) * 2 - 1).astype(float)
