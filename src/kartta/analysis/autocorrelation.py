"""How far rows that follow one another overstate the evidence that a column differs between clusters.

Within the clusters, a column is taken as noise plus a first-order autoregression, whose slow extreme is a
random walk. A grid of such models is weighed by restricted likelihood (REML), so that a true difference in a
table sorted by group does not count against itself. Cosine waves make each model's covariance diagonal.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import scipy

from kartta.analysis.summaries import ratio, tied_ranks

# The best model's log-likelihood above that of noise. Independent rows pass these once in 8 and in 50.
_SOME_EVIDENCE, _CLEAR_EVIDENCE = 1.0, 3.0
_MOST_LEVELS, _MOST_CLUSTERS = 8, 16
_BANDS, _SPEEDS, _HEIGHTS = 40, 16, 48
_PRIOR = np.log([4 * _SPEEDS * _HEIGHTS, *np.ones(_SPEEDS * _HEIGHTS)])  # 4 to 1 for plain noise
_LEAST_FREEDOM = 4


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """A column as ranks around 0, with NaN for a gap."""
    known, ranks = ~np.isnan(values), np.full(len(values), np.nan, np.float32)
    if known.any():
        ranks[known] = tied_ranks(values[known], np.ones(known.sum()))
    return ranks[:, None]


def centred_levels(codes: np.ndarray, most: int = _MOST_LEVELS) -> np.ndarray:
    """A column around 0 for each of the commonest classes, with NaN for class -1."""
    sizes = np.bincount(codes + 1, minlength=2)[1:]
    commonest = np.argsort(-sizes, kind="stable")[:most]
    centred = (codes[:, None] == commonest) - sizes[commonest] / max(sizes.sum(), 1)
    return np.where(codes[:, None] < 0, np.nan, centred).astype(np.float32)


def drifts(series: np.ndarray, evidence: float = _SOME_EVIDENCE) -> bool:
    """Whether the rows of centred columns, taken together, resemble those near them."""
    series = series[~np.isnan(series[:, 0])]
    if len(series) <= _LEAST_FREEDOM or not series.any():
        return False
    return bool(_without_clusters(len(series)).fit(series)[0].max() > evidence)


def inflations(clusters: np.ndarray, columns: dict[str, np.ndarray]) -> dict[str, float]:
    """For the centred columns whose test is too eager, the factor by which its statistic is too large."""
    if not columns or not drifts(centred_levels(clusters), _CLEAR_EVIDENCE):
        return {}
    found, of_all = {}, _Models(clusters)
    for name, series in columns.items():
        known = ~np.isnan(series[:, 0])
        series, homes = series[known].astype(float), clusters[known]
        sums = np.column_stack([np.bincount(homes, column) for column in series.T])
        rest = series - ratio(sums, np.bincount(homes)[:, None])[homes]
        if len(rest) - len(np.unique(homes)) < _LEAST_FREEDOM or np.abs(rest).max() < 1e-6:
            continue
        evidence, between = (of_all if known.all() else _Models(homes)).fit(rest)
        factor = (
            scipy.special.softmax(evidence + _PRIOR) @ between / np.square(series).sum() * (len(series) - 1)
        )
        if evidence.max() > _SOME_EVIDENCE and factor > 1:
            found[name] = float(factor)
    return found


def design_effect(clusters: np.ndarray, samples: np.ndarray) -> float:
    """How many rows count as one for a column that has one value in each sample.

    It is the variance of the clusters' shares between samples, over that of independent rows, in the
    direction in which that is largest. Dividing by it is Rao and Scott's conservative test.
    """
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (samples, clusters))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(clusters)
    largest = np.linalg.norm((counts - expected) / np.sqrt(counts.sum(axis=0)), 2) ** 2
    return max(float(largest) * len(counts) / max(len(counts) - 1, 1), 1)


def intraclass_correlation(series: np.ndarray, subjects: np.ndarray) -> float:
    """The correlation of two rows of one subject, from 0 to 1, in centred columns taken together."""
    known = ~np.isnan(series[:, 0])
    series, subjects = series[known].astype(float), subjects[known]
    squares = np.bincount(subjects, np.square(series).sum(axis=1))
    products = sum(np.square(np.bincount(subjects, column)).sum() for column in series.T) - squares.sum()
    return float(np.nan_to_num(ratio(products, (np.bincount(subjects) - 1) @ squares)).clip(0, 1))


class _Models:
    """Plain noise and a grid of drifts, for rows in these clusters. Waves are pooled in bands."""

    def __init__(self, clusters: np.ndarray) -> None:
        n, codes = len(clusters), np.unique(clusters, return_inverse=True)[1]
        self._edges = np.unique(np.geomspace(1, n, _BANDS).round().astype(int))
        contrasts = centred_levels(codes, min(codes.max(), _MOST_CLUSTERS)).astype(float)
        self._contrasts = self._waves(np.linalg.qr(contrasts)[0])
        self._freedom = n - 1 - contrasts.shape[1]

        variances = self._variances(n)
        products = np.array([band.T @ band for band in self._contrasts])
        weighted = np.tensordot(1 / variances, products, 1)
        self._weights, self._inverses = 1 / variances, np.linalg.inv(weighted)
        self._penalties = np.log(variances) @ np.diff(self._edges) + np.linalg.slogdet(weighted)[1]
        # As in `design_effect`, the contrast that varies most sets the factor.
        self._largest = np.linalg.eigvalsh(np.tensordot(variances, products, 1)).max(axis=1, initial=0)

    def fit(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each model, its log-likelihood above noise, and the variance that it gives to a contrast."""
        series = series.astype(float)
        bands, moments = self._waves(series), series.T @ series
        shared = np.array([ours.T @ band for ours, band in zip(self._contrasts, bands, strict=True)])
        shared = np.tensordot(self._weights, shared, 1)
        squares = self._weights @ np.array([np.square(band).sum() for band in bands])
        squares -= (shared * (self._inverses @ shared)).sum(axis=(1, 2))
        n_free = np.trace(moments) ** 2 / np.square(moments).sum()  # two classes' columns tell as much as one
        likelihoods = -n_free / 2 * (self._penalties + self._freedom * np.log(squares))
        return likelihoods - likelihoods[0], squares / self._freedom * self._largest

    def _waves(self, columns: np.ndarray) -> list[np.ndarray]:
        waves = scipy.fft.dct(columns, axis=0, norm="ortho")
        return [waves[start:stop] for start, stop in pairwise(self._edges)]

    def _variances(self, n: int) -> np.ndarray:
        """By model and band, over that of the noise. A drift's height is its variance in the first band."""
        middles = np.sqrt(self._edges[:-1] * (self._edges[1:] - 1))
        fading = np.geomspace(1 / n, 2, _SPEEDS)[:, None] ** 2 + 4 * np.sin(np.pi * middles / (2 * n)) ** 2
        drift = np.geomspace(0.5, n**2, _HEIGHTS)[:, None, None] * fading[:, :1] / fading
        return 1 + np.vstack([np.zeros(len(middles)), *drift])


@lru_cache(maxsize=4)
def _without_clusters(n_rows: int) -> _Models:
    return _Models(np.zeros(n_rows, int))
