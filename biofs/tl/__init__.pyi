from ._compare import compare as compare
from ._epistasis import epistasis as epistasis
from ._permutation_test import permutation_test as permutation_test
from ._select import select as select
