from . import generators as generators
from . import matlab as matlab
from .labs import run_lab as run_lab
from .writeup import write_lab as write_lab
