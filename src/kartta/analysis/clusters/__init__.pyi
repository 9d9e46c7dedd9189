from .clustering import Clustering as Clustering
from .methods import cluster_units as cluster_units
from .rare import seat_rare_groups as seat_rare_groups
