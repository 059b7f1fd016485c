"""The methods by name. ``tl.select``, the command line and the shared tests all read this table."""

from biofs.selectors._base import Selector
from biofs.selectors._distill import Distill
from biofs.selectors._ef_bdba import EFBDBA
from biofs.selectors._svm_rfe import SVMRFE
from biofs.selectors._univariate import Fisher, FTest

METHODS: dict[str, type[Selector]] = {
    "distill": Distill,
    "ef_bdba": EFBDBA,
    "svm_rfe": SVMRFE,
    "fisher": Fisher,
    "ftest": FTest,
}
