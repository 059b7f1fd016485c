"""scikit-learn selectors on plain arrays. They expect log-scale values without gaps."""

from biofs.selectors._base import RankingSelector, Selector
from biofs.selectors._distill import Distill
from biofs.selectors._ef_bdba import EFBDBA
from biofs.selectors._registry import METHODS
from biofs.selectors._svm_rfe import SVMRFE
from biofs.selectors._univariate import Fisher, FTest

__all__ = ["EFBDBA", "METHODS", "SVMRFE", "Distill", "FTest", "Fisher", "RankingSelector", "Selector"]
