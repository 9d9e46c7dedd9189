from .atlas import Atlas as Atlas
from .atlas import load as load
from .fitting import fit as fit
from .monitor import Monitor as Monitor
from .preprocessing import Preprocessor as Preprocessor
from .sample import RowSample as RowSample
from .timeline import Timeline as Timeline
from .unit_stats import Coloring as Coloring
