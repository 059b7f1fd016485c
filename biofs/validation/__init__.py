"""Honest estimates: the whole recipe is refitted without the samples that it is scored on."""

from biofs.validation._nested import Outcome, fit_and_validate
from biofs.validation._splits import outer_splits

__all__ = ["Outcome", "fit_and_validate", "outer_splits"]
