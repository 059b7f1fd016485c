from ._accession import read_geo as read_geo
from ._file import read_geo_file as read_geo_file
from ._kind import is_geo_file as is_geo_file
