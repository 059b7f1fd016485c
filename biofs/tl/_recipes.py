"""From ``tl.select``'s arguments to a recipe, and a recipe's stored form."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from biofs._errors import BiofsError, listing
from biofs._matrix import Array
from biofs.panel import Recipe
from biofs.selectors import METHODS, Selector
from biofs.selectors._base import require_number

Seed = int | np.random.Generator | None


def as_seed(rng: Seed) -> int:
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    require_number("rng", rng, 0, 2**32 - 1, whole=True)
    return int(rng)


def configure(method: str | Selector, n_genes: int | None, n_available: int, seed: int) -> Selector:
    if isinstance(method, Selector):
        selector = clone(method)
    elif isinstance(method, str) and (name := method.lower().replace("-", "_")) in METHODS:
        selector = METHODS[name]()
    else:
        raise BiofsError(
            f"There is no method {method!r}. Give a selector from biofs.selectors, or one of these names: "
            f"{listing(METHODS, len(METHODS))}."
        )
    if n_genes is not None:
        selector.n_genes = n_genes
    if selector.n_genes is not None:
        require_number("n_genes", selector.n_genes, 1, whole=True)
        if selector.n_genes > n_available:
            raise BiofsError(f"n_genes is {selector.n_genes}, but there are {n_available} genes. Ask for fewer.")
    if selector.random_state is None:
        selector.random_state = seed
    elif not isinstance(selector.random_state, Integral):
        raise BiofsError("The selector's random_state must be a whole number or None, so that it can be recorded.")
    return selector


def method_name(selector: Selector) -> str:
    return next((name for name, kind in METHODS.items() if type(selector) is kind), type(selector).__qualname__)


def describe(recipe: Recipe, genes: Array) -> dict[str, Any]:
    mask = recipe.mask
    return {
        "method": method_name(recipe.selector),
        "parameters": recipe.selector.get_params(deep=False),
        "scale": recipe.scale,
        "mask": describe(mask, genes) if isinstance(mask, Recipe) else None if mask is None else genes[mask],
    }


def rebuild(described: dict[str, Any], genes: Array) -> Recipe:
    if described["method"] not in METHODS:
        raise BiofsError(
            f"The mask was chosen by {described['method']}, which biofs cannot run again inside each fold. "
            "Select from all genes instead, or skip the estimate with cv=None."
        )
    mask = described["mask"]
    if isinstance(mask, list):
        allowed = set(mask)
        mask = np.array([gene in allowed for gene in genes])
    elif mask is not None:
        mask = rebuild(mask, genes)
    return Recipe(METHODS[described["method"]](**described["parameters"]), described["scale"], mask)
