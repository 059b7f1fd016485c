"""From values as measured to gap-free z-scores, with everything that is learnt frozen for new samples."""

from biofs.transforms._fdr import FDRFilter
from biofs.transforms._normalise import Normalisation
from biofs.transforms._prepare import Preparation, Prepared, prepare
from biofs.transforms._scale import SCALES, detect_scale
from biofs.transforms._transformer import Prepare

__all__ = ["SCALES", "FDRFilter", "Normalisation", "Preparation", "Prepare", "Prepared", "detect_scale", "prepare"]
