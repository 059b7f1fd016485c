"""Combinations of SNPs."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.labels import Groups
from biofs._annotations.results import header, require_writable, write_result
from biofs._annotations.task import storable_groups
from biofs._errors import BiofsError, listing, plural, require_choice
from biofs._interrupts import interruptible
from biofs._settings import note, settings
from biofs.epistasis import HGDE, Genotypes, Goal, scan, scan_is_quick
from biofs.epistasis._anndata import genotypes, phenotypes
from biofs.epistasis._findings import TUPLE_NOUNS
from biofs.tl._recipes import Seed, as_seed

_TOOL = "tl.epistasis"
_SIGNS = {
    "sparse": " Its table is sparse, so the p-value may be too small.",
    "in_ld": " Its SNPs are in linkage disequilibrium.",
}


def epistasis(
    adata: AnnData,
    groupby: str | None = None,
    *,
    order: int = 2,
    method: str | HGDE = "auto",
    rank_by: str = "joint",
    alpha: float = 0.05,
    n_best: int = 100,
    max_significant: int = 10_000,
    budget: int | None = None,
    groups: Groups = None,
    layer: str | None = None,
    key_added: str = "epistasis",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the combinations of SNPs that go with a phenotype.

    Parameters
    ----------
    adata
        Unrelated samples x SNPs of 0, 1 and 2. A missing call is NaN, or -127.
    groupby
        The ``.obs`` column of two or more classes. ``None`` takes ``"label"``, else the only column that could be one.
    order
        The number of SNPs in a tuple, from 2 to 4.
    method
        ``"exhaustive"``, ``"hgde"`` or a configured ``biofs.epistasis.HGDE``. ``"auto"`` scans exhaustively if that
        takes about a minute or less, by a count of work that is the same on every machine.
    rank_by
        ``"joint"`` is the G-test of class against joint genotype. ``"interaction"`` is the likelihood-ratio test of
        what the joint genotype adds to the SNPs' main effects.
    alpha
        The significance level, after Bonferroni's correction for all tuples, visited or not.
    n_best
        This many tuples are kept even if they are not significant.
    max_significant
        Significant tuples beyond this many are counted and mark their SNPs, but are not kept.
    budget
        How many tuples HGDE evaluates. ``None`` is 20 for each SNP, and at least 20,000.
    groups
        The classes to keep, or a mapping that merges and renames them, as for :func:`select`.
    layer
        Use this instead of ``.X``.
    key_added
        Where the result goes.
    rng
        Seeds HGDE.
    n_jobs
        The cores of the exhaustive scan. ``None`` uses all. It never changes the result.
    copy
        Return an annotated copy instead of annotating ``adata``.

    Returns
    -------
    ``None``, or the copy. With ``key`` for ``key_added``, it sets:

    ``.var[key]``, ``.var[key_pval]``
        Whether the SNP is in a significant tuple; its own p-value.
    ``.uns[key]``
        The table of :func:`biofs.get.interactions`, ``params``, and in ``search`` the ``method`` that ran,
        ``n_tuples``, ``n_visited``, ``share_visited`` and ``n_significant``.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.simulate_snps(n_snps=200, model="xor")
    >>> biofs.tl.epistasis(adata, alpha=0.001)  # doctest: +ELLIPSIS
    1 significant pair...
    >>> bool((adata.var["epistasis"] == adata.var["informative"]).all())
    True
    """
    require_writable(adata, key_added, _TOOL, copy)
    goal, seed = Goal(order, rank_by, alpha, n_best, max_significant), as_seed(rng)
    if not isinstance(method, HGDE):
        require_choice("method", method := str(method).lower(), ("auto", "exhaustive", "hgde"))
    hgde = method if isinstance(method, HGDE) else HGDE()
    hgde = hgde if budget is None else replace(hgde, budget=budget)
    groups, groups_text = storable_groups(groups)
    labels, y = phenotypes(adata, groupby, groups)
    _require_snps(adata.var_names, order)
    data = genotypes(adata, layer, y)

    scanning = _scans(method, hgde, data, order)
    # Kernels stay off the main thread, where a Ctrl-C in the midst of compiling would leave numba broken.
    findings = scan(data, goal, n_jobs) if scanning else interruptible(lambda: hgde.search(data, goal, seed))
    tests, own_pvals = interruptible(lambda: (findings.table(data), data.own_pvals()))

    names, n_tuples = adata.var_names.to_numpy(dtype=object), comb(data.n_snps, order)
    members = list(enumerate(findings.tuples.T, 1))
    table = pd.DataFrame({f"snp_{i}": names[snps] for i, snps in members}).join(tests)
    search = {
        "method": "exhaustive" if scanning else "hgde",
        "n_tuples": n_tuples if n_tuples < 2**63 else float(n_tuples),
        "n_visited": findings.n_visited,
        "share_visited": findings.n_visited / n_tuples,
        "n_significant": findings.n_significant,
    }
    uns: dict[str, Any] = header(_TOOL) | {
        "tuples": table.assign(**{f"pval_{i}": own_pvals[snps] for i, snps in members}),
        "genes": pd.DataFrame(index=names[findings.significant_snps]),
        "search": search,
        "data": {"n_obs": adata.n_obs, "n_vars": adata.n_vars, "class_sizes": data.class_sizes},
        "params": asdict(goal)
        | {
            "groupby": labels.column,
            "groups": groups_text,
            "layer": layer,
            "method": method if isinstance(method, str) else "hgde",
            "hgde": None if scanning else asdict(hgde) | {"budget": hgde.budget_for(data.n_snps)},
            "rng": seed,
        },
    }
    marks = np.isin(np.arange(adata.n_vars), findings.significant_snps)
    result = write_result(adata, key_added, uns, var={"": marks, "_pval": own_pvals}, copy=copy)
    if settings.verbose:
        print("\n".join(textwrap.fill(line, 110, subsequent_indent="  ") for line in _summary(uns, labels.classes)))
    return result


def _require_snps(names: pd.Index, order: int) -> None:
    if len(names) < order:
        raise BiofsError(
            f"Tuples of {order} need at least {order} SNPs, but there are {len(names)}. Check any filters."
        )
    if not names.is_unique:
        raise BiofsError(
            f"Several SNPs are named {listing(names[names.duplicated()].unique())}, so a tuple could not name its "
            "own. Drop the copies, or call adata.var_names_make_unique()."
        )


def _scans(method: str | HGDE, hgde: HGDE, data: Genotypes, order: int) -> bool:
    if method == "exhaustive" or (method == "auto" and scan_is_quick(data, order)):
        return True
    if hgde.budget_for(data.n_snps) >= comb(data.n_snps, order):
        note(f"HGDE's budget covers every {TUPLE_NOUNS[order]}, so all are scanned.")
        return True
    if method == "auto":
        note(
            f"Scanning all {comb(data.n_snps, order):,} {TUPLE_NOUNS[order]}s would take long, so HGDE searches them. "
            "It can miss effects without a marginal signal; the method 'exhaustive' cannot."
        )
    return False


def _summary(result: Mapping[str, Any], classes: Iterable[object]) -> list[str]:
    params, search, data, table = (result[part] for part in ("params", "search", "data", "tuples"))
    noun, best, numbers = TUPLE_NOUNS[params["order"]], table.iloc[0], range(1, params["order"] + 1)
    pval = f"p = {best['pval']:.2g}" if best["pval"] > 1e-300 else f"log10 p = {best['log10_pval']:.0f}"
    snps, signs = " x ".join(str(best[f"snp_{i}"]) for i in numbers), "".join(_SIGNS[s] for s in _SIGNS if best[s])
    sizes = ", ".join(f"{name} {size}" for name, size in zip(classes, data["class_sizes"], strict=True))
    left_out = data["n_obs"] - data["class_sizes"].sum()
    lines = [
        f"{plural(search['n_significant'], f'significant {noun}')} by the {params['rank_by']} test "
        f"(Bonferroni at {params['alpha']:g})."
        + (f" The table keeps the best {len(table):,}." if len(table) < search["n_significant"] else ""),
        f"Best: {snps}, {pval}, adjusted {best['pval_adj']:.2g}.{signs}",
        f"Scanned all {plural(search['n_visited'], noun)}."
        if search["method"] == "exhaustive"
        else f"HGDE visited {plural(search['n_visited'], noun)}, {100 * search['share_visited']:.2g}% of all, "
        "and can miss effects without a marginal signal.",
        f"Classes in {params['groupby']!r}: {sizes}."
        + (f" Left out: {plural(left_out, 'sample')} without one of these labels." if left_out else ""),
    ]
    strong = any(best[f"pval_{i}"] * data["n_vars"] < params["alpha"] for i in numbers)
    if strong and params["rank_by"] == "joint" and search["n_significant"] > 1:
        lines.append("A SNP that is significant alone lifts all its tuples. Ranking by interaction looks past that.")
    return lines
