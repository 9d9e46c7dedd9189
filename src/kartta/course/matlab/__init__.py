"""MATLAB's functions for competitive layers and maps, so that a script carries over line by line.

Samples are columns, sizes are x first, and neurons count from 1. Training follows the rules that the
course texts give for each function, on kartta's own engine.
"""

from kartta.course.matlab.arrays import full, minmax, nngenc, rng, vec2ind
from kartta.course.matlab.grids import boxdist, dist, gridtop, hextop, linkdist, mandist, randtop
from kartta.course.matlab.networks import newc, newsom, selforgmap, sim, train
from kartta.course.matlab.pictures import plotsom, plotsomhits, plotsomnd, plotsomplanes, plotsompos

__all__ = [
    "boxdist", "dist", "full", "gridtop", "hextop", "linkdist", "mandist", "minmax", "newc", "newsom",
    "nngenc", "plotsom", "plotsomhits", "plotsomnd", "plotsomplanes", "plotsompos", "randtop", "rng",
    "selforgmap", "sim", "train", "vec2ind",
]  # fmt: skip
