"""Clusters of units, with their number found or given."""

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.methods import cluster_units
from kartta.analysis.clusters.rare import seat_rare_groups

__all__ = ["Clustering", "cluster_units", "seat_rare_groups"]
