"""The table workflow: from a table to a map with all that is needed to read it."""

from kartta.atlas.fitting import fit
from kartta.atlas.model import Atlas, load
from kartta.atlas.sample import RowSample
from kartta.atlas.settings import Settings
from kartta.atlas.tallies import Coloring

__all__ = ["Atlas", "Coloring", "RowSample", "Settings", "fit", "load"]
