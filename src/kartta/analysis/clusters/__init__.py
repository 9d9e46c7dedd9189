"""Clusters of units, with their number found or given."""

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.methods import CLUSTER_METHODS, cluster_units

__all__ = ["CLUSTER_METHODS", "Clustering", "cluster_units"]
