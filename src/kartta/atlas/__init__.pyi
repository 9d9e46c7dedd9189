from .atlas import Atlas as Atlas
from .atlas import load as load
from .fitting import fit as fit
from .preprocessing import Preprocessor as Preprocessor
from .sample import RowSample as RowSample
from .unit_stats import Coloring as Coloring
