"""The default method's held-out accuracy beside that of other selectors, on the same folds."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LogisticRegression, MultiTaskLasso, lars_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

import biofs
from benchmarks.common import CONFIRMATION, DEVELOPMENT, Row, arrays, expression, race, seconds
from biofs._matrix import Array
from biofs._parallel import single_blas_thread
from biofs.selectors import Distill

OUTSIDE = ("adenoma", "arthritis_gse55235", "arthritis_gse55457", "bladder", "gcm_14tumours", "huntington", "lung_beer")
COUNTS = ("tcga_brca_er", "tcga_brca_tumour_normal", "pickrell")
Contender = Callable[[Array, Array], tuple[set[object], Array]]


def _ftest(X: Array, y: Array, k: int) -> Array:
    return np.argsort(-np.nan_to_num(f_classif(X, y)[0]), kind="stable")[:k]


def _svm_rfe(X: Array, y: Array, k: int) -> Array:
    kept = np.arange(X.shape[1])
    while len(kept) > k:  # a fifth of the genes a step, then one at a time
        left = max(k, int(0.8 * len(kept))) if len(kept) > 50 else k
        step = len(kept) - left if len(kept) > 50 else 1
        kept = kept[RFE(SVC(kernel="linear"), n_features_to_select=left, step=step).fit(X[:, kept], y).support_]
    return kept


def _mrmr(X: Array, y: Array, k: int) -> Array:
    relevance, redundancy = np.nan_to_num(f_classif(X, y)[0]), np.zeros(X.shape[1])
    chosen = [relevance.argmax()]
    while len(chosen) < k:
        redundancy += np.abs(X[:, chosen[-1]] @ X / len(X)).clip(0.001)
        relevance[chosen] = -1
        chosen.append((relevance / redundancy).argmax())
    return np.array(chosen)


def _abess(X: Array, y: Array, k: int) -> Array:
    import abess

    model = (abess.LogisticRegression if y.max() == 1 else abess.MultinomialRegression)(support_size=[k])
    return np.flatnonzero(np.abs(model.fit(X, y).coef_).reshape(X.shape[1], -1).sum(axis=1))


def _lasso(X: Array, y: Array, k: int) -> Array:
    if y.max() == 1:
        return np.array(lars_path(X, y - y.mean(), max_iter=2 * k, return_path=False)[1][:k])
    Y = scale(np.eye(y.max() + 1)[y])
    model = MultiTaskLasso(np.linalg.norm(X.T @ Y, axis=1).max() / len(X), warm_start=True, tol=1e-3)
    while True:
        model.alpha *= 0.95
        weights = np.linalg.norm(model.fit(X, Y).coef_, axis=0)
        if np.count_nonzero(weights) >= k:
            return np.argsort(-weights)[:k]


PEERS = {"F-test": _ftest, "SVM-RFE": _svm_rfe, "mRMR": _mrmr, "abess": _abess, "Lasso": _lasso}


def _peer(choose: Callable[..., Array], k: int, X: Array, y: Array, train: Array, test: Array) -> tuple[set, Array]:
    varying = np.flatnonzero(np.ptp(X[train], axis=0))
    X = X[:, varying]
    scaler = StandardScaler().fit(X[train])
    known, unseen = scaler.transform(X[train]), scaler.transform(X[test])
    genes = choose(known, y[train], k)
    model = LogisticRegression(C=0.3, class_weight="balanced").fit(known[:, genes], y[train])
    return set(varying[genes]), model.predict(unseen[:, genes])


def _ours(n_genes: int | None, adata: anndata.AnnData, train: Array, test: Array) -> tuple[set, Array]:
    known = adata[train].copy()
    biofs.tl.select(known, "class", n_genes=n_genes, cv=None)
    panel = biofs.get.panel(known)
    # A sample that the panel declines to score counts as an error.
    return set(panel.genes), panel.predict(adata[test]).fillna(-1).to_numpy(dtype=int)


def _scores(adata: anndata.AnnData, is_counts: bool, peer_sizes: tuple[int, ...]) -> Iterator[Row]:
    y = adata.obs["class"] = np.unique(adata.obs["label"].to_numpy(), return_inverse=True)[1]
    X = np.asarray(adata.X, dtype=np.float64)
    if is_counts:
        X = np.log2(1e6 * X / X.sum(axis=1, keepdims=True) + 1)
    elif X.max() > 100:
        X = np.arcsinh(X / 20)
    contenders: dict[str, Contender] = {
        "`distill`, 10 genes": partial(_ours, 10, adata),
        "`distill`, own size": partial(_ours, None, adata),
    }
    for k, (name, choose) in itertools.product(peer_sizes, PEERS.items()):
        contenders[f"{name}, {k} genes"] = partial(_peer, choose, k, X, y)
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(X, y))
    for name, contender in contenders.items():
        with warnings.catch_warnings(action="ignore"), single_blas_thread():
            panels, calls = zip(*itertools.starmap(contender, splits), strict=True)
            scores = [balanced_accuracy_score(y[test], call) for (_, test), call in zip(splits, calls, strict=True)]
        overlaps = [2 * len(a & b) / (len(a) + len(b)) for a, b in itertools.combinations(panels, 2)]
        sizes = [len(panel) for panel in panels]
        yield {"name": name, "score": np.mean(scores), "overlap": np.mean(overlaps), "size": np.median(sizes)}


def _studies(data: Path) -> Iterator[tuple[str, anndata.AnnData, bool]]:
    for part, names in {"Development": DEVELOPMENT, "Confirmation": CONFIRMATION, "Outside": OUTSIDE}.items():
        yield from ((part, expression(data, name), False) for name in names)
    lineages = expression(data, "all1")
    for column in ("label", "relapse", "mdr"):
        adata = lineages[lineages.obs[column].notna()].copy()
        adata.obs["label"] = adata.obs[column]
        yield "Outside", adata, False
    for name in COUNTS:
        counts, samples = (data / "counts" / f"{name}_{part}" for part in ("counts.tsv.gz", "samples.tsv"))
        yield "Outside", biofs.read(counts, obs=samples), True


def run(data: Path) -> Iterator[Row]:
    table = pd.DataFrame(
        row | {"part": part}
        for part, adata, is_counts in _studies(data)
        for row in _scores(adata, is_counts, (10,) if part == "Outside" else (10, 20))
    )
    for name, rows in table.groupby("name", sort=False):
        suite, by_part = rows[rows["part"] != "Outside"], rows.groupby("part", sort=False)["score"].mean()
        parts = {part: by_part.get(part, "") for part in ("Development", "Confirmation", "Outside")}
        shape = {"Overlap": suite["overlap"].mean(), "Median genes": int(suite["size"].median())}
        yield {"Selector": name, "Suite": suite["score"].mean()} | parts | shape

    for name in ("colon", "all_bcrabl", "all_yeoh"):
        X, y = arrays(expression(data, name))
        ours, theirs = seconds(partial(Distill(10).fit, X, y)), seconds(partial(_abess, X, y, 10))
        yield race("One 10-gene fit", name, "abess", ours, theirs)
    yield from _travels(data)


def _travels(data: Path) -> Iterator[Row]:
    def trained(name: str) -> biofs.Panel:
        return biofs.get.panel(biofs.tl.select(expression(data, name), cv=None, copy=True))

    def row(source: str, target: str, how: str, truth: pd.Series, calls: pd.Series) -> Row:
        score = balanced_accuracy_score(truth, calls.fillna("none"))
        return {"Trained on": source, "Tested on": target, "How": how, "Balanced accuracy": score}

    panel, new = trained("prostate"), expression(data, "prostate_external")
    brightness = np.asarray(new.X).mean(axis=0)
    brighter = (brightness > np.median(brightness)) | new.var_names.isin(panel.genes)
    ways = {
        "default": panel.predict(new),
        "one sample at a time": pd.concat([panel.predict(new[[i]]) for i in range(new.n_obs)]),
        "dimmer half of the genes removed": panel.predict(new[:, brighter]),
    }
    for how, calls in ways.items():
        yield row("prostate", "prostate_external", how, new.obs["label"], calls)
    for source, target in itertools.permutations(("arthritis_gse55235", "arthritis_gse55457")):
        new = expression(data, target)
        yield row(source, target, '`align="cohort"`', new.obs["label"], trained(source).predict(new, align="cohort"))
