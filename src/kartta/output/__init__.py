"""Outputs that appear whole or not at all.

The library replaces the path that it is given, through `output_file`. The command chooses most of its own
paths, so it writes through `guarded_file` and `guarded_folder`, which replace only what it wrote before.
"""

from kartta.output.atomic import output_file
from kartta.output.failures import needing_room
from kartta.output.guarded import guarded_file, guarded_folder
from kartta.output.provenance import Provenance

__all__ = ["Provenance", "guarded_file", "guarded_folder", "needing_room", "output_file"]
