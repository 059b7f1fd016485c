"""A method's recipe, and the panel that it fits."""

from biofs.panel._panel import Panel
from biofs.panel._recipe import Fit, Recipe
from biofs.panel._study import Study

__all__ = ["Fit", "Panel", "Recipe", "Study"]
