"""How often each search finds a simulated pair of SNPs, and how often the scan finds one where there is none."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from anndata import AnnData

from benchmarks.common import Row
from biofs.datasets import simulate_snps
from biofs.epistasis import HGDE, Findings, Genotypes, Goal, scan

_MODELS = [(model, maf) for model in ("additive", "multiplicative", "threshold") for maf in (0.2, 0.4)]
_MODELS += [("xor", 0.5), ("diagonal", 0.5), ("velez", 0.2)]
_SEARCHES = ("HGDE", "Without history", "Random search", "Exhaustive")
_SETS, _NULL_SETS, _SNPS = 100, 200, 1000


def run(data: Path) -> Iterator[Row]:
    for model, maf in _MODELS:
        outcomes = np.mean([_search(simulate_snps(model=model, maf=maf, rng=seed), seed) for seed in range(_SETS)], 0)
        cells = {
            name: f"{power:.0%} ({reached:.0%})" for name, (power, reached, _) in zip(_SEARCHES, outcomes, strict=True)
        }
        visits = " / ".join(f"{share:.1%}" for share in outcomes[:2, 2])
        yield {"Model": model, "MAF": str(maf)} | cells | {"Pairs visited, with / without history": visits}
    for order, n_snps in ((2, 100), (2, 500), (2, _SNPS), (3, 40), (4, 20)):
        for n_cases in (1000, 200):
            rates = np.mean([_false_findings(order, n_cases, n_snps, seed) for seed in range(_NULL_SETS)], axis=0)
            design = {"Order": order, "SNPs": f"{n_snps:,}", "Cases : controls": f"{n_cases:,} : {2000 - n_cases:,}"}
            yield design | {"Joint test": f"{rates[0]:.1%}", "Interaction test": f"{rates[1]:.1%}"}


def _pack(adata: AnnData) -> Genotypes:
    return Genotypes.pack(adata.X, adata.obs["label"].cat.codes.to_numpy())


def _search(adata: AnnData, seed: int) -> list[tuple[bool, bool, float]]:
    """For each search: whether the causal pair is best and significant, whether it was visited, the share visited."""
    data, causal = _pack(adata), np.flatnonzero(adata.var["informative"])
    pairs, budget = np.column_stack(np.triu_indices(_SNPS, 1)), HGDE().budget_for(_SNPS)
    goal, outcomes = Goal(n_best=1, max_significant=0), []
    random = np.random.default_rng(seed).spawn(1)[0]  # not the stream that made the data
    seed = int(random.integers(2**31))
    for name in _SEARCHES:
        if name == "Exhaustive":
            findings, reached = scan(data, goal, n_jobs=1), True
        elif name == "Random search":
            findings, drawn = Findings(goal, n_visited=budget), random.choice(pairs, budget, replace=False)
            findings.consider(data, drawn)
            reached = (drawn == causal).all(axis=1).any()
        else:
            hgde = HGDE(history=name == "HGDE")
            findings = hgde.search(data, goal, seed)
            reached = any((new == causal).all(axis=1).any() for new, _, _ in hgde.generations(data, 2, seed))
        found = findings.n_significant > 0 and (findings.tuples[0] == causal).all()
        outcomes.append((found, reached, findings.n_visited / len(pairs)))
    return outcomes


def _false_findings(order: int, n_cases: int, n_snps: int, seed: int) -> list[bool]:
    data = _pack(simulate_snps(n_cases, 2000 - n_cases, n_snps, model=None, rng=seed))
    return [scan(data, Goal(order, test, n_best=1), n_jobs=1).n_significant > 0 for test in ("joint", "interaction")]
