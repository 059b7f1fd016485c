"""The methods by name. ``tl.select``, the command line and the shared tests all read this table."""

from biofs.selectors._base import Selector
from biofs.selectors._bde import BDE
from biofs.selectors._distill import Distill
from biofs.selectors._ef_bdba import EFBDBA
from biofs.selectors._embedded import Lasso, LinearRegression, RandomForest, Ridge
from biofs.selectors._filters import Chi2, InfoGain, OneR
from biofs.selectors._iwd import IWD
from biofs.selectors._mrmr import MIFS, MRMR
from biofs.selectors._pfbs import PFBSRFSRFE
from biofs.selectors._relieff import ReliefF
from biofs.selectors._rffs import RFFS
from biofs.selectors._subset_filters import CFS, FCBF, Consistency
from biofs.selectors._svm_rfe import SVMRFE
from biofs.selectors._svm_rfe_po import SVMRFEPO
from biofs.selectors._univariate import Fisher, FTest

METHODS: dict[str, type[Selector]] = {
    "distill": Distill,
    "ef_bdba": EFBDBA,
    "iwd": IWD,
    "pfbs_rfs_rfe": PFBSRFSRFE,
    "svm_rfe_po": SVMRFEPO,
    "rffs": RFFS,
    "mrmr": MRMR,
    "svm_rfe": SVMRFE,
    "fisher": Fisher,
    "ftest": FTest,
    "lasso": Lasso,
    "ridge": Ridge,
    "linear_regression": LinearRegression,
    "random_forest": RandomForest,
    "chi2": Chi2,
    "info_gain": InfoGain,
    "mifs": MIFS,
    "relieff": ReliefF,
    "fcbf": FCBF,
    "cfs": CFS,
    "oner": OneR,
    "consistency": Consistency,
    "bde": BDE,
}
