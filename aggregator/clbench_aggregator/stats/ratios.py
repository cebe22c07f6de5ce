"""Student's and Welch's tests on logarithms, for many comparisons at once.

They start from moments, which `scipy.stats` cannot for an interval, and use `scipy.special`, which
loads in a quarter of the time. A test holds them to the answers of `scipy.stats`.
"""

from typing import NamedTuple

import numpy as np

from clbench_aggregator.stats.groups import Integers, Matrix

# Machines may agree by chance more closely than any of them repeats itself.
LEAST_DEVIATION = 0.005
CONFIDENCE = 0.95


class Moments(NamedTuple):
    """Of logarithms. NaN where there are too few."""

    size: Matrix
    mean: Matrix
    variance: Matrix

    def at(self, *index: object) -> "Moments":
        return Moments(*(part[index] for part in self))  # type: ignore[index]


def moments(logs: Matrix, starts: Integers | None = None) -> Moments:
    """Of each row or, given their first columns, of each group of adjacent columns."""

    def total(values: Matrix) -> Matrix:
        summed = values.sum(axis=1) if starts is None else np.add.reduceat(values, starts, axis=1)
        return np.asarray(summed)

    known = logs == logs
    filled = np.where(known, logs, 0)
    size, first, second = total(known.astype(float)), total(filled), total(filled * filled)
    mean = first / np.where(size > 0, size, np.nan)
    variance = (second - first * mean) / np.where(size > 1, size - 1, np.nan)
    return Moments(size, mean, np.maximum(variance, LEAST_DEVIATION**2))


class Ratio(NamedTuple):
    """A ratio's logarithm, with its standard error and degrees of freedom."""

    log: Matrix
    error: Matrix
    freedom: Matrix

    @property
    def p_value(self) -> Matrix:
        """Two-sided."""
        from scipy.special import stdtr

        return np.asarray(2 * stdtr(self.freedom, -np.abs(self.log) / self.error))

    @property
    def margin(self) -> Matrix:
        """Half the width of the logarithm's interval."""
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * self.error)


def paired(differences: Moments) -> Ratio:
    error = np.sqrt(differences.variance / differences.size)
    return Ratio(differences.mean, error, differences.size - 1)


def unpaired(
    first: Moments, second: Moments, freedoms: tuple[Matrix, Matrix] | None = None
) -> Ratio:
    """The second over the first. `freedoms` are for variances that come from other data."""
    one, other = first.variance / first.size, second.variance / second.size
    of_one, of_other = freedoms or (first.size - 1, second.size - 1)
    freedom = (one + other) ** 2 / (one**2 / of_one + other**2 / of_other)
    return Ratio(second.mean - first.mean, np.sqrt(one + other), freedom)


def either(choice: np.ndarray, chosen: Ratio, otherwise: Ratio) -> Ratio:
    return Ratio(*(np.where(choice, a, b) for a, b in zip(chosen, otherwise, strict=True)))
