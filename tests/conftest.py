import pytest
from hypothesis import settings
from sklearn.base import clone

import biofs
from biofs.selectors import METHODS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Smaller search budgets, for whichever methods have these parameters.
QUICK = {"generations": 40, "iterations": 5, "n_runs": 5, "n_trees": 15}


@pytest.fixture(params=METHODS)
def selector(request):
    """Each registered method in turn."""
    selector = METHODS[request.param]()
    return clone(selector).set_params(**{k: v for k, v in QUICK.items() if k in selector.get_params()})


@pytest.fixture
def array():
    return biofs.datasets.simulate_array(60, 300, n_informative=5, effect=2.5)


@pytest.fixture
def counts():
    return biofs.datasets.simulate_counts(60, 600, n_informative=5, effect=2.5)
