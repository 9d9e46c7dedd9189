"""MATLAB's functions for competitive layers and maps, so that a script carries over line by line.

Samples are columns, sizes are x first, and neurons count from 1. A matrix may be MATLAB's text for it, such
as "[0 1; 0 1]". Training follows the rules that the course texts give, on kartta's own engine.
"""

from kartta.course.matlab.arrays import full, minmax, nngenc, rng, vec2ind
from kartta.course.matlab.grids import boxdist, dist, gridtop, hextop, linkdist, mandist, randtop
from kartta.course.matlab.networks import competlayer, newc, newsom, selforgmap, sim, train
from kartta.course.matlab.pictures import (
    plotsom,
    plotsomhits,
    plotsomnc,
    plotsomnd,
    plotsomplanes,
    plotsompos,
    plotsomtop,
)
from kartta.course.matlab.scaling import mapminmax

__all__ = [
    "boxdist", "competlayer", "dist", "full", "gridtop", "hextop", "linkdist", "mandist", "mapminmax",
    "minmax", "newc", "newsom", "nngenc", "plotsom", "plotsomhits", "plotsomnc", "plotsomnd",
    "plotsomplanes", "plotsompos", "plotsomtop", "randtop", "rng", "selforgmap", "sim", "train", "vec2ind",
]  # fmt: skip
