"""What starts and defaults need to know about the data, mostly from a bounded sample."""

from dataclasses import astuple, dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from kartta.engine import AnySource, Metric, Source
from kartta.engine.codebook import refuse_infinity
from kartta.engine.metric import inverse_power_of_two
from kartta.engine.source import slices

_SAMPLE_CELLS, _SAMPLE_ROWS = 2**18, (500, 5000)
_N_AXES, _MOST_AXES = 4, 32
_BLOCK_CELLS = 2**16
_WILD = 10  # times the span of the middle 96%
_WIDEST_EXACT = 100  # columns; beyond, the leading axes come from subspace iteration


@dataclass(frozen=True)
class ColumnTotals:
    """Each column's extremes and mean, with the weight behind the mean. Those of two blocks add up."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> "ColumnTotals":
        refuse_infinity(rows)
        if not weights.all():
            rows, weights = rows[weights > 0], weights[weights > 0]
        low, high = np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)
        gaps = np.isnan(rows)
        mass = weights @ ~gaps if gaps.any() else np.full(len(low), weights.sum())
        base = np.where(mass > 0, low, 0)
        above = rows - base
        np.copyto(above, 0, where=gaps)
        return cls(low, high, base + weights @ above / np.where(mass > 0, mass, 1), mass)

    @property
    def extremes(self) -> np.ndarray:
        """The lows and the highs as two rows, with NaN for a column with no values."""
        return np.where(self.mass > 0, [self.low, self.high], np.nan)

    def __add__(self, other: "ColumnTotals") -> "ColumnTotals":
        mass = self.mass + other.mass
        mean = self.mean + (other.mean - self.mean) * (other.mass / np.where(mass > 0, mass, 1))
        return ColumnTotals(np.minimum(self.low, other.low), np.maximum(self.high, other.high), mean, mass)


def _columns_of(source: Source) -> ColumnTotals:
    return reduce(add, (ColumnTotals.of(*block) for block in source.blocks()))


def _winsorize(rows: np.ndarray) -> None:
    """Pull in wild values, so that a stray one decides neither the shape nor the start."""
    ordered = rows.T.copy()
    ordered.sort()  # NaN sorts last
    counts, columns = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(rows.shape[1])
    low, high = ordered[columns, counts // 50], ordered[columns, counts - 1 - counts // 50]
    margin = np.where(high > low, _WILD * (high - low), np.inf)
    wild = np.flatnonzero((ordered[:, 0] < low - margin) | (ordered[columns, counts - 1] > high + margin))
    rows[:, wild] = np.clip(rows[:, wild], (low - margin)[wild], (high + margin)[wild])


class DataStats:
    """Answers questions about a source, each worked out when first asked."""

    def __init__(self, source: AnySource, metric: Metric, seed: int) -> None:
        self._source, self._seed, self.n_features = source, seed, source.n_features
        self._factors = metric.factors(source.n_features)

    @cached_property
    def columns(self) -> ColumnTotals:
        """Over all rows."""
        return self._source.add_up(_columns_of)

    @cached_property
    def mean(self) -> np.ndarray:
        """NaN for a column with no values."""
        sampled = self._sample[2]
        totals = sampled if sampled.mass.all() else self.columns
        return np.where(totals.mass > 0, totals.mean, np.nan)

    @cached_property
    def deviations(self) -> np.ndarray:
        """Each column's standard deviation."""
        offsets, scale = self._offsets
        return np.sqrt(np.einsum("rk,rk->k", offsets, offsets)) / scale

    @cached_property
    def share_of_gaps(self) -> float:
        """Among the cells of the columns that have values."""
        _, weights, totals = self._sample
        return float(1 - totals.mass[totals.mass > 0].mean() / weights.sum())

    @cached_property
    def spread(self) -> float:
        """The root mean square distance of the rows from their mean, under the feature weights."""
        return float(np.hypot.reduce(self.deviations * self._factors, initial=0))

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The relative deviations along four leading axes, and a step of one deviation along each."""
        sizes, steps = np.zeros(_N_AXES), np.zeros((_N_AXES, self.n_features))
        for padded, leading in zip((sizes, steps), self.leading_axes, strict=True):
            padded[: len(leading)] = leading[:_N_AXES]
        return sizes, steps

    @cached_property
    def leading_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The same for up to 32 axes, leaving out those along which the rows do not vary."""
        (offsets, scale), factors = self._offsets, self._factors / self._factors.max()
        if len(factors) > _WIDEST_EXACT:
            # scikit-learn's randomized_svd is slower here, and copies the sample.
            sketch = np.random.default_rng(0).normal(size=(_MOST_AXES, len(factors))) * factors
            for _ in range(2):
                loadings = np.linalg.qr(offsets @ sketch.T)[0].T @ offsets
                sketch = loadings * factors**2
            variances, turn = np.linalg.eigh(sketch @ loadings.T)
        else:
            points = offsets * factors
            variances, turn = np.linalg.eigh(points.T @ points)
            # By regression on the scores, which also places columns that have no feature weight.
            loadings, turn = points.T @ offsets, turn / np.sqrt(np.where(variances > 0, variances, np.inf))
        kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:_MOST_AXES]
        steps = turn[:, kept].T @ loadings / scale
        lengths = np.abs(steps)
        largest = np.argmax(lengths >= 0.99 * lengths.max(axis=1, keepdims=True), axis=1)
        steps *= np.sign(steps[np.arange(len(steps)), largest])[:, None]
        return np.sqrt(variances[kept]), steps

    def draw_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random rows, all different where there are enough, with gaps filled by the mean."""
        rows, weights = self._source.sample(4 * count / self._source.n_counted, int(rng.integers(2**31)))
        refuse_infinity(rows)
        ranking = np.argsort(rng.exponential(size=len(rows)) / weights)
        rows = np.where(np.isnan(rows), self.mean, rows)[ranking]
        distinct = np.sort(np.unique(np.nan_to_num(rows), axis=0, return_index=True)[1])
        return rows[np.resize(distinct, count)]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray, ColumnTotals]:
        """Some rows, their weights and their totals. `_offsets` writes over the rows."""
        size = np.clip(_SAMPLE_CELLS // self._source.n_features, *_SAMPLE_ROWS)
        rows, weights = self._source.sample(size / self._source.n_counted, self._seed)
        refuse_infinity(rows)

        def job(block: slice) -> tuple[np.ndarray, ...]:
            _winsorize(rows[:, block])
            return astuple(ColumnTotals.of(rows[:, block], weights))

        blocks = slices(self.n_features, max(32, _BLOCK_CELLS // len(rows)))
        totals = ColumnTotals(*np.hstack(list(self._source.share_out(job, blocks))))
        if not (totals.low < totals.high).any():  # the rows that differ, if any, are rare
            rows, weights = (
                np.vstack([rows, *self.columns.extremes]),
                np.append(weights, [weights.mean()] * 2),
            )
            totals = ColumnTotals.of(rows, weights)
        return rows, weights, totals

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, float]:
        """The sample less its mean, gaps as 0, times the roots of its shares and a scale; and that scale."""
        (rows, weights, totals), mean = self._sample, self.mean
        # Keeps squares in range.
        scale = inverse_power_of_two(np.nan_to_num(np.abs(totals.extremes - mean)).max())
        roots = np.sqrt(weights / weights.sum())[:, None] * scale

        def job(block: slice) -> None:
            part = rows[block]
            part -= mean
            part *= roots[block]
            np.copyto(part, 0, where=np.isnan(part))

        list(self._source.share_out(job, slices(len(rows), _BLOCK_CELLS // self.n_features)))
        return rows, scale
