from ._selection import folds as folds
from ._selection import genes as genes
from ._selection import history as history
from ._selection import panel as panel
from ._selection import performance as performance
from ._selection import predictions as predictions
from ._summary import summary as summary
