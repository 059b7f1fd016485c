from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from scipy import sparse, stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import LeaveOneOut

import biofs
from biofs import get, pl

matplotlib.use("agg")
SNP_PLOTS = ("genotypes", "network")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def analysed(adata, **options):
    biofs.tl.select(adata, n_repeats=1, n_jobs=1, **options)
    biofs.tl.permutation_test(adata, n_permutations=3, n_jobs=1)
    biofs.tl.compare(adata, methods={"_my $x$": "fisher"}, n_genes=3, n_repeats=1, n_jobs=1)
    biofs.pp.fdr_filter(adata, test="bh")
    return adata


@pytest.fixture(scope="module")
def pair():
    return analysed(biofs.datasets.simulate_array(60, 200, classes=[0.7, 0.3], effect=1.2), n_genes=4)


@pytest.fixture(scope="module")
def awkward():
    adata = biofs.datasets.simulate_counts(84, 200, classes=14, n_informative=28, effect=3)
    names = [f"_{i}: from $5 to $\\oops, a very long name of a tumour" for i in range(14)]
    adata.obs["label"] = adata.obs["label"].cat.rename_categories(names)
    adata.var["symbol"] = [f"_$\\frac{{$ A_LONG_NAME_OF_A_TRANSCRIPT_{i}" for i in range(200)]
    return analysed(adata)


@pytest.fixture(scope="module")
def snps():
    adata = biofs.datasets.simulate_snps(400, 400, 12, model="xor", heritability=0.1)
    biofs.tl.epistasis(adata, n_jobs=1)
    biofs.tl.epistasis(adata, order=3, key_added="triples", n_jobs=1)
    return adata


def texts(artists):
    return [artist.get_text() for artist in artists]


def legend(ax):
    return texts(ax.get_legend().get_texts())


@pytest.mark.parametrize("name", pl.__all__)
def test_awkward_names_neither_collide_nor_leave_the_figure(name, awkward, snps):
    figure = getattr(pl, name)(snps if name in SNP_PLOTS else awkward, show=False).figure
    figure.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert name == "network" or any(ax.get_xlabel() for ax in figure.axes)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("cv", [5, LeaveOneOut()])
def test_the_area_under_the_roc_curves_is_the_reported_auc(classes, cv):
    adata = biofs.datasets.simulate_array(33, 40, classes=classes, effect=0.8)
    biofs.tl.select(adata, method="ftest", n_genes=3, cv=cv, n_jobs=1)
    curves = [line.get_data() for line in pl.roc(adata, show=False).lines[:-1]]
    assert len(curves) == (1 if classes == 2 else classes)
    area = np.mean([np.trapezoid(tpr, fpr) for fpr, tpr in curves])
    assert area == pytest.approx(get.performance(adata).loc["auc", "held_out"])


def test_roc_overlays_results_under_their_own_names(pair, awkward):
    aucs = [get.performance(adata).loc["auc", "held_out"] for adata in (pair, awkward)]
    ax = pl.roc({"_first": pair, "$second$": awkward}, show=False)
    assert [entry.partition(",")[0] for entry in legend(ax)] == ["_first", r"\$second\$"]
    np.testing.assert_allclose([np.trapezoid(*line.get_data()[::-1]) for line in ax.lines[:2]], aucs, atol=1e-3)
    again = biofs.tl.select(pair, method="ftest", n_genes=1, n_repeats=1, key_added="one", copy=True)
    assert legend(pl.roc(again, key=["selected", "one"], show=False))[1].startswith("one, AUC")


def test_confusion_shows_per_cent_of_each_true_class(awkward):
    called, classes = get.predictions(awkward), get.panel(awkward).classes
    expected = confusion_matrix(called["truth"], called["predicted"], labels=classes, normalize="true")
    np.testing.assert_allclose(pl.confusion(awkward, show=False).images[0].get_array(), 100 * expected)


def test_calibration_weighs_classes_equally(pair):
    called, panel = get.predictions(pair), get.panel(pair)
    [case] = set(panel.classes) - {panel.reference}
    sizes = called["truth"].value_counts()
    evened = called.iloc[np.repeat(np.arange(len(called)), called["truth"].map(sizes.prod() // sizes))]
    observed, predicted = calibration_curve(
        evened["truth"] == case, evened[f"proba_{case}"], n_bins=5, strategy="uniform"
    )
    np.testing.assert_allclose(pl.calibration(pair, show=False).lines[0].get_data(), [predicted, observed])


def test_boxes_and_points_are_the_genes_values(pair):
    figure, labels = pl.boxplot(pair, show=False), pair.obs["label"]
    assert [ax.get_title() for ax in figure.axes] == list(get.genes(pair).index)
    for ax in figure.axes:
        boxes, _, points = ax.collections
        by_class = [pair.to_df()[ax.get_title()][labels == name] for name in texts(ax.get_xticklabels())]
        np.testing.assert_allclose(points.get_offsets()[:, 1], np.concatenate(by_class))
        for box, values in zip(boxes.get_paths(), by_class, strict=True):
            np.testing.assert_allclose(box.get_extents().intervaly, values.quantile([0.25, 0.75]), rtol=1e-6)


def test_heatmap_scatter_and_correlation_draw_the_matrix(pair):
    values, genes = pair.to_df().astype(float), list(get.genes(pair).index)
    controls = pair.obs["label"] == get.panel(pair).reference
    ax = pl.heatmap(pair, show=False)
    z = ((values - values.mean()) / values.std(ddof=0))[texts(ax.get_yticklabels())]
    np.testing.assert_allclose(ax.images[0].get_array(), z[controls].T)
    np.testing.assert_allclose(ax.images[1].get_array(), z[~controls].T)
    ax = pl.scatter(pair, show=False)
    assert [ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()] == genes[:3]
    np.testing.assert_allclose(ax.collections[0]._offsets3d, values.loc[controls, genes[:3]].T)
    drawn = pl.correlation(pair, show=False).images[0].get_array()
    np.testing.assert_allclose(drawn, stats.spearmanr(values[genes]).statistic)


@pytest.mark.parametrize("kind", ["counts", "sparse", "linear"])
def test_expression_is_on_the_scale_that_the_selection_used(kind, counts, array):
    adata = array if kind == "linear" else counts
    adata.X = {"counts": counts.X, "sparse": sparse.csc_matrix(counts.X), "linear": 2.0**array.X}[kind]
    biofs.tl.select(adata, n_genes=3, cv=None)
    values, preparation = get.expression(adata), get.panel(adata).preparation
    np.testing.assert_allclose(values.std(ddof=0), preparation.sd, rtol=1e-4)
    softening = preparation.normalisation.softening / (2 if kind == "linear" else 1)
    np.testing.assert_allclose(values.mean(), preparation.mean + np.log2(softening), rtol=1e-4)


def test_expression_follows_merged_classes_and_subsetting():
    adata = biofs.datasets.simulate_array(60, 50, classes=4)
    a, b, c, _ = adata.obs["label"].cat.categories
    biofs.tl.select(adata, n_genes=3, cv=None, groups={"ab": [a, b], c: "other"})
    genes = get.genes(adata).index
    assert set(get.expression(adata).index.get_level_values("class")) == {"ab", "other"}
    cut = adata[adata.obs["label"] == b, genes[1:]]
    values = get.expression(cut)
    assert set(values.index.get_level_values("class")) == {"ab"}
    np.testing.assert_allclose(values, cut.X)
    assert len(pl.boxplot(cut, show=False).axes) == 2


def test_evidence_plots_draw_what_get_returns(pair):
    curve = get.size_curve(pair)
    np.testing.assert_allclose(pl.size_curve(pair, show=False).lines[0].get_data(), [curve.index, curve.iloc[:, 0]])
    ax, folds = pl.frequency(pair, show=False), get.folds(pair)["genes"]
    shares = [np.mean([gene in own for own in folds]) for gene in texts(ax.get_yticklabels())]
    assert [bar.get_width() for bar in ax.patches] == shares == sorted(shares, reverse=True)
    assert set(texts(pl.frequency(pair, 4, show=False).get_yticklabels())) == set(get.genes(pair).index)
    ax, test = pl.permutation_test(pair, show=False), get.permutation_test(pair)
    assert sum(bar.get_height() for bar in ax.patches) == 3
    assert ax.lines[0].get_xdata()[0] == test["observed"]
    assert sum(bar.get_height() for bar in pl.random_panels(pair, show=False).patches) == len(get.random_panels(pair))


def test_held_out_stands_beside_apparent(pair):
    compared = get.comparison(pair).rename(columns={"balanced_accuracy": "held_out"})
    tables = {pl.performance: get.performance(pair), pl.comparison: compared.sort_values("held_out", ascending=False)}
    for plot, table in tables.items():
        ax = plot(pair, show=False)
        held_out, _, apparent, chance = (line.get_xdata() for line in ax.lines)
        np.testing.assert_allclose([held_out, apparent, chance], table[["held_out", "apparent", "chance"]].T)
        np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], table[["low", "high"]])


def test_history_of_a_search(array):
    biofs.tl.select(array, method=biofs.selectors.EFBDBA(generations=10), cv=None)
    ax, table = pl.history(array, show=False), get.history(array)
    np.testing.assert_allclose(ax.lines[0].get_data(), table[["generation", "fitness"]].T)
    np.testing.assert_allclose(ax.child_axes[0].lines[0].get_ydata(), table["n_genes"])


def test_volcano_and_histogram_hold_every_gene(pair):
    var, ax = pair.var, pl.volcano(pair, show=False)
    higher = var[var["fdr_pass"] & (var["logfoldchanges"] > 0)].sort_values("pvals")
    np.testing.assert_allclose(
        ax.collections[1].get_offsets().T, [higher["logfoldchanges"], -np.log10(higher["pvals"])]
    )
    assert sum(len(points.get_offsets()) for points in ax.collections) == pair.n_vars
    assert var["pvals"].idxmin() in texts(ax.texts)
    bars = pl.qvalues(pair, show=False).containers[0]
    assert [bar.get_height() for bar in bars] == np.histogram(var["pvals_adj"], 20, (0, 1))[0].tolist()


def test_the_genotype_grid_counts_each_class(snps):
    first, second = get.interactions(snps).loc[0, ["snp_1", "snp_2"]]
    calls, ax = snps.to_df(), pl.genotypes(snps, show=False)
    assert (first in ax.get_ylabel(), second in ax.get_xlabel()) == (True, True)
    for name, bars in zip(legend(ax), ax.containers[:2], strict=False):
        own = calls[snps.obs["label"] == name]
        counts, heights = pd.crosstab(own[first], own[second]).to_numpy().ravel(), -bars.datavalues
        np.testing.assert_allclose(heights / heights.sum(), counts / counts.sum())
        assert set(map(str, counts)) <= set(texts(ax.texts))


@pytest.mark.parametrize("key", ["epistasis", "triples"])
def test_the_network_links_each_tuples_snps(snps, key):
    ax, best = pl.network(snps, 4, key=key, show=False), get.interactions(snps, key=key).head(4)
    nodes, names = ax.collections[-1].get_offsets(), np.array(texts(ax.texts))
    for path, members in zip(ax.collections[-2].get_segments()[::-1], best.filter(like="snp_").to_numpy(), strict=True):
        assert set(names[np.isclose(nodes[:, None], path).all(axis=2).any(axis=1)]) == set(members)


def test_symbols_and_scanpys_colours_are_used(pair):
    adata, genes = pair.copy(), get.genes(pair).index
    adata.var["symbol"] = adata.var_names.map(dict(zip(genes, ["ABL1", "ABL1", "FYN"], strict=False)))
    adata.uns["label_colors"] = np.array(["#123456", "#abcdef"])
    labels = texts(pl.correlation(adata, show=False).get_yticklabels())
    assert labels == [f"ABL1 ({genes[0]})", f"ABL1 ({genes[1]})", "FYN", genes[3]]
    ax = pl.scatter(adata, "ABL1", show=False)
    drawn = {name: to_hex(own.get_facecolor()[0]) for name, own in zip(legend(ax), ax.collections, strict=True)}
    assert drawn == dict(zip(adata.obs["label"].cat.categories, adata.uns["label_colors"], strict=True))


def test_ax_and_show(pair, monkeypatch):
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(True))
    figure, axes = pyplot.subplots(1, 3, figsize=(9, 3))
    assert pl.roc(pair, ax=axes[0]) is axes[0]
    assert pl.boxplot(pair, ax=axes[1:]) is figure
    assert (shown, len(pyplot.get_fignums()), *figure.get_size_inches()) == ([], 1, 9, 3)
    assert pl.roc(pair) is None
    assert shown == [True]


def test_overview_makes_do_with_what_there_is(pair, array):
    assert len(pl.overview(pair[:, :0], show=False).axes) == 4
    biofs.tl.select(array, n_genes=1, cv=None)
    assert len(pl.overview(array, show=False).axes) == 2


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda adata: pl.heatmap(adata, ["nothing"]), "neither an identifier nor a symbol"),
        (lambda adata: pl.heatmap(adata, []), "empty"),
        (lambda adata: pl.scatter(adata, 1), "two or three genes"),
        (lambda adata: pl.history(adata), "no history"),
        (lambda adata: pl.roc(adata, key="other"), "no result under 'other'"),
        (lambda adata: pl.network(adata), "tl.epistasis first"),
    ],
)
def test_refusals_leave_no_figure(pair, draw, message):
    with pytest.raises(biofs.BiofsError, match=message):
        draw(pair)
    assert not pyplot.get_fignums()
