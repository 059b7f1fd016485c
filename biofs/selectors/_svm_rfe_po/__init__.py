"""SVM-RFE-PO: recursive elimination with an RBF machine whose parameters are tuned on the way."""

from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from biofs import transforms
from biofs._errors import require_choice, require_number
from biofs._interrupts import batches
from biofs._kernels.rbf import add_margin_changes, fill_from_distances
from biofs._matrix import Array, Matrix, column_blocks, gram, standardised, take_columns
from biofs.scoring import SVM, SettingScorer, inner_folds
from biofs.selectors._base import Selector
from biofs.selectors._elimination import LARGEST_PANEL, best_size, share_outlasted, shrinking_sizes, sort_by_merit
from biofs.selectors._svm_rfe_po.tuners import TUNERS, Score


class SVMRFEPO(Selector):
    """Drop genes by an RBF SVM whose C and gamma are tuned on the way (Zhang et al. 2018).

    ``tl.select`` runs a false-discovery-rate filter first. A gene's score is the share of genes that it outlasted.

    Parameters
    ----------
    n_genes
        How many to keep. ``None`` takes the most accurate size up to 200, the smallest on a tie.
    tuner
        Particle swarm, grid search, a genetic algorithm, or ``"none"`` for C = 1 and gamma = 1 / genes.
    criterion
        ``"kernel"`` is the change in the margin without the gene, which also sees interactions. ``"linear"`` is
        the squared weight of a linear machine with the same support vectors.
    retune
        Tune whenever the genes have halved, or at every step.
    population, iterations
        The size and length of a swarm or genetic search.
    balanced
        Weight the classes, and tune and choose the size by balanced accuracy.
    cv
        The number of folds that score a setting or a size.
    random_state
        Seeds the folds and the tuner.

    Attributes
    ----------
    order_
        All columns, the last survivor first.
    C_, gamma_, accuracy_
        The setting tuned on the chosen genes, and its accuracy on the tuner's own folds, which is optimistic.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "Zhang et al., BioMed Research International (2018), article 7538204"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        tuner: Literal["pso", "grid", "ga", "none"] = "pso",
        criterion: Literal["kernel", "linear"] = "kernel",
        retune: Literal["halving", "step"] = "halving",
        population: int = 20,
        iterations: int = 20,
        balanced: bool = False,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.tuner = tuner
        self.criterion = criterion
        self.retune = retune
        self.population = population
        self.iterations = iterations
        self.balanced = balanced
        self.cv = cv
        self.random_state = random_state

    def prefilter(self) -> Any:
        return transforms.FDRFilter("auto")

    def classifier(self) -> SVM:
        return self._svm(self.C_, self.gamma_)

    def _svm(self, C: float, gamma: float) -> SVM:
        return SVM(C=C, gamma=gamma, class_weight="balanced" if self.balanced else None)

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        require_choice("tuner", self.tuner, (*TUNERS, "none"))
        require_choice("criterion", self.criterion, ("kernel", "linear"))
        require_choice("retune", self.retune, ("halving", "step"))
        require_number("population", self.population, 4, whole=True)
        require_number("iterations", self.iterations, 1, whole=True)
        self.folds_ = inner_folds(y, groups, self.cv, random)
        rng = np.random.default_rng(random.randint(2**31))
        scorer = SettingScorer(y, self.folds_, balanced=self.balanced)
        Z, self.order_ = standardised(X), np.arange(X.shape[1])

        sizes, history, tuned_at = shrinking_sizes(X.shape[1], 1, 0.1, 200), [], np.inf
        for size in sizes:
            genes = take_columns(Z, self.order_[:size])
            distances = squared_distances(genes)
            score = self._score(scorer, genes, distances)
            if due := self.retune == "step" or size <= tuned_at / 2:
                (tuned, accuracy), tuned_at = self._tune(score, size, rng), size
            setting = tuned + np.array([0, np.log2(tuned_at / size)])  # holds gamma x genes constant
            C, gamma = np.exp2(setting)
            history.append((size, accuracy if due else score(setting[None])[0], C, gamma, due and self.tuner != "none"))
            if size > 1:
                sort_by_merit(self.order_[:size], self._merit(genes, distances, y, C, gamma))
        self.history_ = pd.DataFrame(history, columns=["n_genes", "accuracy", "C", "gamma", "tuned"])

        chosen = self.order_[: self.n_genes or best_size(sizes, self.history_["accuracy"].to_numpy(), LARGEST_PANEL)]
        genes = take_columns(Z, chosen)
        self._tune_panel(self._score(scorer, genes, squared_distances(genes)), len(chosen), rng)
        return chosen, share_outlasted(self.order_)

    def _score(self, scorer: SettingScorer, genes: Matrix, distances: Array) -> Score:
        return partial(scorer, distances)

    def _tune(self, score: Score, size: int, rng: np.random.Generator) -> tuple[Array, float]:
        if self.tuner == "none":
            setting = np.array([0, -np.log2(size)])
            return setting, float(score(setting[None])[0])
        return TUNERS[self.tuner](score, self.population, self.iterations, rng)

    def _tune_panel(self, score: Score, size: int, rng: np.random.Generator) -> None:
        """Tune once more, but keep the setting that won the size its place unless the new one is as good."""
        setting, self.accuracy_ = self._tune(score, size, rng)
        self.C_, self.gamma_ = np.exp2(setting).tolist()
        for earlier in self.history_[self.history_["n_genes"] == size].itertuples():
            if earlier.accuracy > self.accuracy_:
                self.C_, self.gamma_, self.accuracy_ = earlier.C, earlier.gamma, earlier.accuracy

    def _merit(self, genes: Matrix, distances: Array, y: Array, C: float, gamma: float) -> Array:
        K = np.empty(distances.shape, np.float32)
        fill_from_distances(distances, gamma, K)
        dual = self._svm(C, gamma).solve(K, y)[0]
        if self.criterion == "linear":
            return ((dual @ genes) ** 2).sum(axis=0)
        return margin_changes(genes, distances, dual, gamma)


def squared_distances(genes: Matrix) -> Array:
    distances = gram(genes)
    norms = distances.diagonal().copy()
    distances *= -2
    distances += norms[:, None] + norms
    return np.maximum(distances, 0, out=distances)


def margin_changes(genes: Matrix, distances: Array, dual: Array, gamma: float) -> Array:
    """Guyon's criterion, summed over the pairs of classes: how the dual objective changes without each gene."""
    changes, products = np.zeros(genes.shape[1]), dual.T @ dual
    for columns, block in column_blocks(genes):
        block = np.ascontiguousarray(block)
        for rows in batches(len(block), block.size):
            add_margin_changes(block, distances, products, gamma, rows.start, rows.stop, changes[columns])
    return changes
