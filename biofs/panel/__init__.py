"""A method's recipe, and the panel that it fits."""

from biofs._annotations.study import Study
from biofs.panel._panel import Panel
from biofs.panel._recipe import Fit, Recipe

__all__ = ["Fit", "Panel", "Recipe", "Study"]
