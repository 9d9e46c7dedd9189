"""From a table's columns to the rows that the map sees, and back: a list of blocks of columns."""

from kartta.atlas.preprocessing.categorical import CategoricalBlock, level_codes
from kartta.atlas.preprocessing.numeric import NumericBlock
from kartta.atlas.preprocessing.preprocessor import Preprocessor

__all__ = ["CategoricalBlock", "NumericBlock", "Preprocessor", "level_codes"]
