"""Starts, phases and the training loop."""

from kartta.training.defaults import complete_phases, default_shape
from kartta.training.loop import Record, Snapshot, Training
from kartta.training.online import Fairness
from kartta.training.phase import Phase

__all__ = [
    "Fairness",
    "Phase",
    "Record",
    "Snapshot",
    "Training",
    "complete_phases",
    "default_shape",
]
