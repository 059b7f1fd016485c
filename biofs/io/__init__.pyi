from ._bioconductor import from_r as from_r
from ._bioconductor import to_r as to_r
from ._read import read as read
from ._write import write as write
from .geo import read_geo as read_geo
