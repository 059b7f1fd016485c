"""From ``tl.select``'s arguments to a recipe, and a recipe's stored form."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone

from biofs._errors import BiofsError, listing, require_number
from biofs._matrix import Array
from biofs.panel import Recipe, Study
from biofs.panel._recipe import Filter
from biofs.selectors import METHODS, Selector
from biofs.selectors._foreign import Foreign
from biofs.transforms import FDRFilter
from biofs.transforms._fdr import DEFAULT_FDR

Seed = int | np.random.Generator | None
Method: TypeAlias = str | BaseEstimator
_PREFILTER_SIZE = 100


def as_seed(rng: Seed) -> int:
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    require_number("rng", rng, 0, 2**32 - 1, whole=True)
    return int(rng)


def as_names(names: str | Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))


def configure(method: Method, n_genes: int | None, n_available: int, seed: int) -> Selector:
    if isinstance(method, str) and (name := method.lower().replace("-", "_")) in METHODS:
        selector = METHODS[name]()
    elif isinstance(method, BaseEstimator) and hasattr(method, "get_support"):
        selector = clone(method) if isinstance(method, Selector) else Foreign(method)
    else:
        raise BiofsError(
            f"There is no method {method!r}. Give a selector of biofs or scikit-learn, or one of these names: "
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


def configure_prefilter(prefilter: Method | None, selector: Selector, n_available: int, seed: int) -> Filter | None:
    if prefilter is None:
        return selector.prefilter()
    if isinstance(prefilter, FDRFilter):
        return clone(prefilter)
    if not isinstance(prefilter, str):
        return configure(prefilter, None, n_available, seed)
    name = prefilter.lower()
    if name in METHODS:
        return configure(name, min(max(_PREFILTER_SIZE, selector.n_genes or 0), n_available), n_available, seed)
    if name not in (*DEFAULT_FDR, "none"):
        raise BiofsError(f"There is no prefilter {prefilter!r}. Use {listing([*DEFAULT_FDR, 'none'])} or a method.")
    return None if name == "none" else FDRFilter(name)


def find_genes(study: Study, names: list[str], argument: str, *, one_each: bool) -> Array:
    """Columns by identifier or else by symbol."""
    columns: list[int] = []
    for name in names:
        by_id, by_symbol = (np.flatnonzero(labels == str(name)) for labels in (study.genes, study.symbols))
        found = by_id if len(by_id) and one_each else np.union1d(by_id, by_symbol)
        if not len(found) or not name:
            raise BiofsError(f"{argument} names {name!r}, which is neither an identifier nor a symbol in these data.")
        if one_each and len(found) > 1:
            raise BiofsError(f"{argument} names {name!r}, which is {listing(study.genes[found])}. Name one of these.")
        columns.extend(found)
    return np.unique(np.array(columns, dtype=np.intp))


def method_name(step: Any) -> str:
    if isinstance(step, FDRFilter):
        return step.test
    kind = type(step.estimator if isinstance(step, Foreign) else step)
    return next((name for name, known in METHODS.items() if kind is known), kind.__qualname__)


def describe(step: Recipe | Filter | None, genes: Array) -> dict[str, Any] | None:
    if step is None:
        return None
    if not isinstance(step, Recipe):
        name = "fdr" if isinstance(step, FDRFilter) else method_name(step)
        return {"method": name, "parameters": step.get_params(deep=False)}
    return {name: describe(getattr(step, name), genes) for name in ("selector", "prefilter", "mask")} | {
        "scale": step.scale,
        "barred": [] if step.allowed is None else genes[~step.allowed],
        "include": genes[step.include],
        "covariates": step.covariates,
    }


def rebuild(described: dict[str, Any] | None, genes: Array, remedy: str) -> Any:
    """Undo :func:`describe`. ``remedy`` ends the error for a selector that is not biofs's own."""
    if described is None:
        return None
    if "method" in described:
        kinds: dict[str, Any] = METHODS | {"fdr": FDRFilter}
        if described["method"] not in kinds:
            raise BiofsError(f"{described['method']} is not stored with a result, so it cannot be run again. {remedy}")
        return kinds[described["method"]](**described["parameters"])
    barred, included = set(described["barred"]), set(described["include"])
    return Recipe(
        **{name: rebuild(described[name], genes, remedy) for name in ("selector", "prefilter", "mask")},
        scale=described["scale"],
        allowed=np.array([gene not in barred for gene in genes]),
        include=np.flatnonzero([gene in included for gene in genes]),
        covariates=tuple(described["covariates"]),
    )
