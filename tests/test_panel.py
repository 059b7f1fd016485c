import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import biofs
from biofs import BiofsError, Panel


def trained(kind, n_genes=2000):
    simulate = biofs.datasets.simulate_counts if kind == "counts" else biofs.datasets.simulate_array
    adata = simulate(120, n_genes, effect=2)
    if kind == "linear":
        adata.X = 2**adata.X
    return biofs.get.panel(biofs.tl.select(adata[:60], n_genes=5, cv=None, copy=True)), adata[60:].copy()


def accuracy(panel, adata, **options):
    return (panel.predict(adata, **options) == adata.obs["label"]).mean()


@pytest.mark.parametrize("kind", ["log", "linear", "counts"])
def test_a_prediction_depends_on_neither_gene_order_nor_other_samples_nor_brightness(kind):
    panel, new = trained(kind)
    expected = panel.predict_proba(new)
    assert accuracy(panel, new) > 0.9
    pd.testing.assert_frame_equal(panel.predict_proba(new[:, ::-1]), expected)
    pd.testing.assert_frame_equal(panel.predict_proba(new[[7]]), expected.iloc[[7]])
    new.X = new.X + 3 if kind == "log" else new.X * 8
    assert accuracy(panel, new) > 0.9


@pytest.mark.parametrize("n_genes", [30, 2000])
@pytest.mark.parametrize(("kind", "convert"), [("log", np.exp2), ("linear", np.log2), ("counts", np.log1p)])
def test_another_scale_is_never_scored_as_it_is(kind, convert, n_genes):
    panel, new = trained(kind, n_genes)
    new.X = convert(new.X)
    with pytest.raises(BiofsError, match="not on the scale"):
        panel.predict(new)
    assert accuracy(panel, new, align="cohort") > 0.85


def test_a_brighter_scanner_with_another_response_is_undone_on_half_the_genes():
    panel, new = trained("linear")
    expected = panel.predict_proba(new)
    new.X = 3 * new.X**1.15 + 100
    kept = (new.X.mean(axis=0) > np.median(new.X.mean(axis=0))) | new.var_names.isin(panel.genes)
    assert (panel.predict_proba(new) - expected).abs().mean(axis=None) < 0.02
    assert accuracy(panel, new[:, kept]) > 0.85


def test_missing_genes_are_named():
    panel, new = trained("log")
    with pytest.raises(BiofsError, match=f"lack 1 of the panel's 5 genes: '{panel.genes[2]}'"):
        panel.predict(new[:, new.var_names != panel.genes[2]])
    with pytest.raises(BiofsError, match="align='cohort'"):
        panel.predict(new[:, panel.genes])
    assert accuracy(panel, new[:, panel.genes], align="cohort") > 0.9


def test_gaps_take_medians_but_an_empty_sample_gets_no_call():
    panel, new = trained("log")
    new.X[0, new.var_names.isin(panel.genes)] = np.nan
    new.X[1:, new.var_names.get_loc(panel.genes[0])] = np.nan
    with pytest.warns(UserWarning, match="No prediction for 'sample_60'"):
        assert panel.predict(new).isna().tolist() == [True] + [False] * 59
    assert accuracy(panel, new[1:]) > 0.85


def test_genes_are_matched_by_symbol_where_identifiers_differ():
    panel, new = trained("log")
    expected = panel.predict_proba(new)
    probes = new[:, np.r_[:2000, new.var_names.get_loc(panel.genes[0])]].copy()
    probes.var = pd.DataFrame({"symbol": probes.var_names.to_numpy()}, [f"probe_{j}" for j in range(2001)])
    with pytest.warns(UserWarning, match="matched by symbol"):
        pd.testing.assert_frame_equal(panel.predict_proba(probes), expected)


def test_shifts_gene_by_gene_get_a_warning_and_cohort_alignment_undoes_them():
    panel, new = trained("log")
    new.X += np.random.default_rng(0).normal(0, 0.7, 2000).astype(np.float32)
    with pytest.warns(UserWarning, match="align='cohort'"):
        panel.predict(new)
    assert accuracy(panel, new, align="cohort") > 0.9


def test_evaluate_equals_scikit_learn_and_priors_shift_the_odds():
    panel, new = trained("counts")
    new.obs["label"] = new.obs["label"].sample(frac=1, random_state=0).to_numpy()
    table, proba = panel.evaluate(new), panel.predict_proba(new)
    assert table.loc["auc", "held_out"] == pytest.approx(roc_auc_score(new.obs["label"] == "case", proba["case"]))
    assert table.loc["accuracy", "held_out"] == pytest.approx(accuracy(panel, new))
    rare = panel.predict_proba(new, priors={"case": 1, "control": 9})
    np.testing.assert_allclose(9 * rare["case"] / rare["control"], proba["case"] / proba["control"])
    new.obs["label"] = "other"
    with pytest.raises(BiofsError, match="does not know"):
        panel.evaluate(new)


STORED = trained("log", 30)[0].to_json()


def paths(node, path=()):
    for key, child in node.items() if isinstance(node, dict) else ():
        yield (*path, key)
        yield from paths(child, (*path, key))


@given(path=st.sampled_from(list(paths(json.loads(STORED)))), junk=st.sampled_from([None, "text", [[1]], {}]))
def test_a_damaged_panel_is_refused(path, junk):
    node = stored = json.loads(STORED)
    for key in path[:-1]:
        node = node[key]
    if path[-1] in ("whole_numbers", "corrects_all"):
        del node[path[-1]]
    else:
        node[path[-1]] = junk
    with pytest.raises(BiofsError, match="not a whole biofs panel"):
        Panel.from_json(json.dumps(stored))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STORED[:-9], "not a whole"),
        ("[" * 10**5, "not a whole"),
        ('{"format": "biofs-panel", "format_version": 99}', "later"),
    ],
    ids=["cut", "deep", "later"],
)
def test_other_files_are_refused(text, message):
    with pytest.raises(BiofsError, match=message):
        Panel.from_json(text)


def test_a_sample_without_reads_is_named_as_the_cause():
    panel, new = trained("counts", 2000)
    new.X[0] = 0
    with pytest.raises(BiofsError, match="Every value is 0 in 1 of 1 sample"):
        panel.predict(new[:1])


def test_a_panel_of_centred_genes_refuses_uncentred_ones():
    adata = biofs.datasets.simulate_counts(60)
    adata.X = np.log1p(adata.X / adata.X.mean())
    scaled = adata.copy()
    scaled.X = (adata.X - adata.X.mean(axis=0)) / (adata.X.std(axis=0) + 1e-9)
    with pytest.raises(BiofsError, match="not on the scale"):
        biofs.get.panel(biofs.tl.select(scaled, cv=None, copy=True)).predict(adata)
