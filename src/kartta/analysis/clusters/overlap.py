"""Groups with no valley between them: pieces of a mixture that beat a one-group null and come back.

The null is one group with the same columns and the same rank correlations (a Gaussian copula). With each
column replaced by its normal scores, such a group is exactly one Gaussian, however skewed or flat it was.
"""

import numpy as np
from scipy.special import ndtri

from kartta.analysis.clusters.gaps import COARSE
from kartta.analysis.clusters.matching import crosstab, pair_clusters
from kartta.analysis.clusters.mixture import GAUSSIAN, Mixture, Mixtures
from kartta.analysis.clusters.neighbours import principal_scores
from kartta.analysis.clusters.region import Region

_CANDIDATES, _RESAMPLES = 6, 3
_PARAMETER_COST = 1.5  # Bozdogan's AIC3, for the number of pieces in a mixture
_STABLE = 0.75  # mean Jaccard overlap, after Hennig (2007)
_SHAPE_DIMENSIONS = 3
_CHAIN_PARTS = (5, 8)  # for a thick curve and a winding one


def overlapping_groups(region: Region, alone: bool, rng: np.random.Generator) -> Mixture | None:
    """The best mixture of a searched region whose pieces are groups, if there is one.

    A ring, an arch or a frame falls into steady pieces too. So one curve is left whole, and so is any cluster
    of few dimensions that already stands apart from others.
    """
    if not region.searchable or not (alone or region.neighbours.dimension(COARSE) > _SHAPE_DIMENSIONS):
        return None
    better = [mixture for mixture in region.fitted.values() if mixture.bic > region.mixture(1).bic]
    better = [mixture for mixture in better if region.by_leaf(mixture.labels).max() == len(mixture.means) - 1]
    if not better or any(map(region.is_chain, _CHAIN_PARTS)):
        return None
    n, n_axes = region.mixtures.rows.shape
    scores = ndtri((np.argsort(np.argsort(region.rows, axis=0), axis=0) + 0.5) / n)
    null = Mixtures(principal_scores(scores, n_axes), GAUSSIAN)
    to_beat = _aic3(null.fit(np.zeros(n, int)))
    folds = rng.permutation(n) % _RESAMPLES
    resamples = [(folds != fold, region.where(folds != fold)) for fold in range(_RESAMPLES)]
    for mixture in sorted(better, key=lambda mixture: -mixture.icl)[:_CANDIDATES]:
        beats_null = any(_aic3(null.fit(mixture.labels, tied)) > to_beat for tied in (True, False))
        if beats_null and np.mean([_overlap(mixture, *resample) for resample in resamples]) >= _STABLE:
            return mixture
    return None


def _overlap(mixture: Mixture, kept: np.ndarray, resample: Region) -> float:
    """How far the pieces come back when as many are fitted afresh to some of the rows."""
    again = resample.mixture(min(len(mixture.means), len(resample.rows)), mixture.tied)
    return pair_clusters(crosstab(mixture.labels[kept], again.labels))[1].mean()


def _aic3(mixture: Mixture) -> float:
    return mixture.likelihood - _PARAMETER_COST * mixture.n_parameters
