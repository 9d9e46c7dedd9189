"""Indicator species: the IndVal of Dufrêne and Legendre (1997), with a permutation test."""

from typing import NamedTuple

import numpy as np
import scipy

from kartta.analysis.summaries import ratio

_BATCH_CELLS = 2**21


class Indicators(NamedTuple):
    """Each species in the group that it indicates best. A species that is nowhere has NaN.

    Attributes
    ----------
    group : ndarray of shape (n_species,)
        The group with the largest `indval`.
    indval : ndarray of shape (n_species,)
        `specificity` times `fidelity`, from 0 to 1.
    specificity : ndarray of shape (n_species,)
        The mean abundance in the group, over the sum of all groups' means.
    fidelity : ndarray of shape (n_species,)
        The share of the group's sites that have the species.
    p_value : ndarray of shape (n_species,)
        The chance of so large a value in any group, if the sites are shuffled.
    """

    group: np.ndarray
    indval: np.ndarray
    specificity: np.ndarray
    fidelity: np.ndarray
    p_value: np.ndarray


def indicator_species(
    abundances: np.ndarray,
    groups: np.ndarray,
    *,
    permutations: int = 999,
    seed: int = 0,
    totals: np.ndarray | None = None,
) -> Indicators:
    """Find the group of sites that each species indicates, and test it.

    Parameters
    ----------
    abundances : ndarray of shape (n_sites, n_species)
        Amounts of 0 or more. NaN is left out.
    groups : ndarray of shape (n_sites,)
        Each site's group from 0, or -1 to leave it out.
    permutations : int, default=999
        How often the sites are shuffled.
    seed : int, default=0
        Fixes the shuffles.
    totals : ndarray of shape (3, n_groups, n_species), optional
        If the sites are a sample: over all sites, the abundance, the sites that have the species, and
        the sites that have a value. Only the test then rests on the sample.

    Returns
    -------
    Indicators

    Examples
    --------
    >>> found = indicator_species(np.array([[4.0], [2], [0], [2]]), np.array([0, 0, 1, 1]))
    >>> found.group.tolist(), found.indval.tolist()
    ([0], [0.75])
    """
    values, groups = np.asarray(abundances, float)[groups >= 0], groups[groups >= 0]
    n_groups, gaps = int(groups.max(initial=0)) + 1, np.isnan(values)
    counted = ~gaps if gaps.any() else np.ones((len(values), 1))
    cells, n_species = np.hstack([np.nan_to_num(values), values > 0, counted]), values.shape[1]

    def summed(orders: np.ndarray) -> list[np.ndarray]:
        """The three totals by order, group and species."""
        rows = (orders + n_groups * np.arange(len(orders))[:, None]).ravel()
        places = rows, np.tile(np.arange(len(groups)), len(orders))
        members = scipy.sparse.csr_array(
            (np.ones(len(rows)), places), shape=(len(orders) * n_groups, len(groups))
        )
        sums = (members @ cells).reshape(len(orders), n_groups, -1)
        return np.split(sums, [n_species, 2 * n_species], axis=-1)

    def largest(orders: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.multiply(*_parts(*summed(orders)))).max(axis=1)

    observed, reached, rng = largest(groups[None]), np.ones(n_species), np.random.default_rng(seed)
    step = max(1, _BATCH_CELLS // max(n_groups * cells.shape[1], len(groups)))
    for start in range(0, permutations, step):
        orders = rng.permuted(np.tile(groups, (min(step, permutations - start), 1)), axis=1)
        reached += (largest(orders) >= observed - 1e-12).sum(axis=0)
    parts = _parts(*([each[0] for each in summed(groups[None])] if totals is None else totals))
    best = np.nan_to_num(np.multiply(*parts)).argmax(axis=0)
    specificity, fidelity = (part[best, np.arange(n_species)] for part in parts)
    p_values = np.where(np.isnan(specificity), np.nan, reached / (permutations + 1))
    return Indicators(best, specificity * fidelity, specificity, fidelity, p_values)


def _parts(sums: np.ndarray, present: np.ndarray, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Specificity and fidelity, with the groups on the last axis but one."""
    means = ratio(sums, sites)
    return ratio(means, np.nansum(means, axis=-2, keepdims=True)), ratio(present, sites)
