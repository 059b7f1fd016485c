import numpy as np
import pytest

import biofs
from biofs import BiofsError, Panel


def summary(adata):
    return " ".join(biofs.get.summary(adata).split())


@pytest.mark.parametrize("method", ["distill", "ftest"])
def test_include_and_exclude(array, method):
    true = array.var_names[array.var["informative"]]
    array.var["symbol"] = array.var_names.str.upper()
    array.X[:, 1] = array[:, true[1]].X[:, 0]
    biofs.tl.select(array, method=method, n_genes=4, include=["GENE_0", true[1]], exclude=true[0])
    for genes in [biofs.get.panel(array).genes, *biofs.get.folds(array)["genes"]]:
        assert len(genes) == 4
        assert set(genes[:2]) == {"gene_0", true[1]}
        assert not {true[0], "gene_1"} & set(genes)
    assert biofs.get.size_curve(array).loc[4, "balanced_accuracy"] == biofs.get.performance(array).iloc[0, 0]


def test_genes_that_only_echo_a_covariate_add_nothing():
    adata, random = biofs.datasets.simulate_array(120, 200, n_informative=0), np.random.default_rng(0)
    age = 50 + 20 * (adata.obs["label"] == "case").to_numpy() + random.normal(0, 8, 120)
    adata.obs = adata.obs.assign(age=np.where(np.arange(120) == 5, np.nan, age), sex=random.choice(["f", "m"], 120))
    adata.X[:, :20] += age[:, None] / 5
    biofs.tl.select(adata, n_genes=3, covariates=["age", "sex"])
    gain = biofs.get.covariate_gain(adata)
    assert gain["covariates_alone"] > 0.8
    assert gain["low"] < 0
    assert "The covariates alone score" in summary(adata)

    panel = Panel.from_json(biofs.get.panel(adata).to_json())
    assert (panel.predict(adata) == adata.obs["label"]).mean() > 0.8
    adata.obs["sex"] = "female"
    with pytest.raises(BiofsError, match="knows only 'f', 'm'"):
        panel.predict(adata)
    del adata.obs["sex"]
    with pytest.raises(BiofsError, match="no covariate column 'sex'"):
        panel.predict(adata)


def test_real_genes_add_to_a_useless_covariate(array):
    array.obs["age"] = np.random.default_rng(0).normal(50, 10, 60)
    biofs.tl.select(array, covariates="age")
    assert biofs.get.covariate_gain(array)["low"] > 0.2


def test_held_out_batches_expose_a_batch_effect():
    adata, random = biofs.datasets.simulate_array(120, 300, n_informative=0), np.random.default_rng(0)
    case = (adata.obs["label"] == "case").to_numpy()
    adata.obs["site"] = site = 2 * random.integers(3, size=120) + (case ^ (random.random(120) < 0.05))
    adata.X += random.normal(0, 1, (6, 300))[site]
    assert biofs.get.performance(biofs.tl.select(adata, copy=True)).iloc[0, 0] > 0.85
    biofs.tl.select(adata, batch_key="site")
    tested = biofs.get.predictions(adata)
    assert (adata.obs["site"][tested.index].groupby(tested["fold"].to_numpy()).nunique() == 1).all()
    assert biofs.get.performance(adata).iloc[0, 0] < 0.7
    assert "Batch and class are confounded" in summary(adata)


def test_full_confounding_is_stated_and_none_is_not(array):
    array.obs = array.obs.assign(site=array.obs["label"].cat.codes, plate=np.arange(60) % 3)
    biofs.tl.select(array, batch_key="site")
    assert summary(array).startswith("Batch and class are confounded")
    assert "No estimate on held-out batches" in summary(array)
    with pytest.raises(BiofsError, match="cannot be told apart"):
        biofs.tl.permutation_test(array)
    biofs.tl.select(array, batch_key="plate")
    assert "3 folds of whole batches" in summary(array)
    assert "confounded" not in summary(array)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "nope"}, "neither an identifier nor a symbol"),
        ({"include": "gene_1", "exclude": "gene_1"}, "both include and exclude"),
        ({"include": ["gene_1", "gene_2"], "n_genes": 2}, "nothing to choose"),
        ({"covariates": "label"}, "cannot also be a covariate"),
        ({"batch_key": "nope"}, "no batch column"),
        ({"prefilter": "nope"}, "no prefilter"),
    ],
)
def test_bad_designs_are_named(array, options, message):
    with pytest.raises(BiofsError, match=message):
        biofs.tl.select(array, **options)


def test_control_probes_are_never_chosen(array):
    array.var["symbol_status"] = np.where(array.var["informative"], "control", "one gene")
    biofs.tl.select(array, n_genes=3, cv=None)
    assert not array.var["informative"][array.var["selected"]].any()
