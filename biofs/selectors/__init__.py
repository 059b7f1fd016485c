"""scikit-learn selectors on plain arrays. They expect log-scale values without gaps."""

from biofs._interrupts import checkpoint
from biofs.selectors._base import RankingSelector, Selector
from biofs.selectors._bde import BDE
from biofs.selectors._distill import Distill
from biofs.selectors._ef_bdba import EFBDBA
from biofs.selectors._embedded import Lasso, LinearRegression, RandomForest, Ridge
from biofs.selectors._filters import Chi2, InfoGain, OneR
from biofs.selectors._iwd import IWD
from biofs.selectors._mrmr import MIFS, MRMR
from biofs.selectors._pfbs import PFBSRFSRFE
from biofs.selectors._registry import METHODS
from biofs.selectors._relieff import ReliefF
from biofs.selectors._rffs import RFFS
from biofs.selectors._subset_filters import CFS, FCBF, Consistency
from biofs.selectors._svm_rfe import SVMRFE
from biofs.selectors._svm_rfe_po import SVMRFEPO
from biofs.selectors._univariate import Fisher, FTest

__all__ = [
    "BDE",
    "CFS",
    "EFBDBA",
    "FCBF",
    "IWD",
    "METHODS",
    "MIFS",
    "MRMR",
    "PFBSRFSRFE",
    "RFFS",
    "SVMRFE",
    "SVMRFEPO",
    "Chi2",
    "Consistency",
    "Distill",
    "FTest",
    "Fisher",
    "InfoGain",
    "Lasso",
    "LinearRegression",
    "OneR",
    "RandomForest",
    "RankingSelector",
    "ReliefF",
    "Ridge",
    "Selector",
    "checkpoint",
]
