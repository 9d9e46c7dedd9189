from . import analysis as analysis
from . import course as course
from . import plot as plot
from .atlas import Atlas as Atlas
from .atlas import fit as fit
from .atlas import load as load
from .errors import DataError as DataError
from .errors import KarttaError as KarttaError
from .errors import UsageError as UsageError
from .estimators.classifier import SOMClassifier as SOMClassifier
from .estimators.clusterer import SOMClusterer as SOMClusterer
from .estimators.competitive import CompetitiveLayer as CompetitiveLayer
from .estimators.detector import SOMNoveltyDetector as SOMNoveltyDetector
from .estimators.imputer import SOMImputer as SOMImputer
from .estimators.regressor import SOMRegressor as SOMRegressor
from .estimators.som import SOM as SOM
from .grid import Grid as Grid
from .tables import read_table as read_table
from .training.phase import Phase as Phase

__version__: str
