"""Paragraphs for a manuscript's methods, written from what was stored, and so of what actually ran."""

import json
import re
from collections.abc import Mapping
from inspect import getdoc
from typing import Any

from anndata import AnnData

from biofs import get
from biofs._annotations.task import to_json
from biofs._errors import plural
from biofs._report._parts import series
from biofs.epistasis._findings import TUPLE_NOUNS
from biofs.panel import Panel
from biofs.scoring import NaiveBayesModel, SVMModel
from biofs.selectors import METHODS, Distill

_BH = "Benjamini and Hochberg, Journal of the Royal Statistical Society B 57:289 (1995)"
_EDGER = "Robinson, McCarthy and Smyth, Bioinformatics 26:139 (2010), doi:10.1093/bioinformatics/btp616"
_HGDE = "Guan, Zhao, Yin and Li, Information Sciences 547:870 (2021), doi:10.1016/j.ins.2020.08.081"
_LIMMA = "Ritchie et al., Nucleic Acids Research 43:e47 (2015), doi:10.1093/nar/gkv007"
_NADEAU = "Nadeau and Bengio, Machine Learning 52:239 (2003), doi:10.1023/A:1024068626366"
_NOGUEIRA = "Nogueira, Sechidis and Brown, Journal of Machine Learning Research 18(174):1 (2018)"
_QVALUE = "Storey and Tibshirani, Proceedings of the National Academy of Sciences 100:9440 (2003)"
_VOOM = "Law, Chen, Shi and Smyth, Genome Biology 15:R29 (2014), doi:10.1186/gb-2014-15-2-r29"
_WILSON = "Wilson, Journal of the American Statistical Association 22:209 (1927), doi:10.2307/2276774"
_YEAR = re.compile(r"\(\d{4}\)")


class Methods:
    """Each public method adds the paragraph on one result."""

    def __init__(self, adata: AnnData) -> None:
        self._adata = adata
        self.paragraphs: list[str] = []
        self.references: list[str] = []

    def selection(self, key: str) -> None:
        result, panel = self._adata.uns[key], get.panel(self._adata, key=key)
        data, recipe = result["data"], json.loads(result["recipe"])
        classes = series(
            f"{name} (n = {size:,})" for name, size in zip(panel.classes, data["class_sizes"], strict=True)
        )
        sentences = [
            f"A gene panel to distinguish {classes} was selected from {plural(data['n_genes'], 'gene')} with "
            f"{_biofs(result)} (random seed {result['params']['rng']}).",
            *_preparation(panel, recipe),
            *self._candidates(recipe, result["prefilter"]),
            f"Genes were chosen by {self._method(recipe['selector'])}.",
        ]
        if METHODS.get(recipe["selector"]["method"]) is Distill:  # biofs's own, so no paper describes it
            body = " ".join((getdoc(Distill) or "").partition("\n\n")[2].replace("*", "").split())
            sentences += re.findall(r"\S.*?\.", body.replace("the 1,000", "up to 1,000"))[:2]
        if recipe["include"]:
            sentences.append(f"The panel was required to hold {series(recipe['include'])}.")
        size = "set by the method" if result["params"].get("n_genes") is None else "limited in advance"
        beside = f", together with {series(recipe['covariates'])}," if recipe["covariates"] else ""
        sentences.append(
            f"The number of genes was {size}, and the final panel of {len(panel.genes):,}{beside} was fitted to all "
            f"samples by {_classifier(panel)}."
        )
        self._add(*sentences, *self._validation(result))

    def comparison(self, key: str) -> None:
        result = self._adata.uns[key]
        named = [f"{name}{self._paper(name.partition(' ')[0])}" for name in result["table"].index]
        self._add(
            f"Using {_biofs(result)}, the methods {series(named)} were compared on the same cross-validation folds, in "
            "each of which preparation, selection and classifier were refitted.",
            "Differences in held-out balanced accuracy from an F-test ranking were given intervals corrected for the "
            f"overlap of the folds {self._cite(_NADEAU)}.",
        )

    def differential(self, key: str) -> None:
        result = self._adata.uns[key]
        details = result["details"]
        self._add(
            f"Differential expression was tested on all samples with {_biofs(result)}, by {self._test(details)}.",
            f"Of {plural(details['n_tested'], 'gene')} tested, {details['n_passed']:,} passed.",
        )

    def interactions(self, key: str) -> None:
        result = self._adata.uns[key]
        params, search, data = result["params"], result["search"], result["data"]
        noun, searched = TUPLE_NOUNS[params["order"]], "were scanned exhaustively"
        if search["method"] == "hgde":
            searched = (
                f"were searched by differential evolution guided by its history (HGDE, after {self._cite(_HGDE)}; "
                f"random seed {params['rng']}), which evaluated {search['n_visited']:,} of them"
            )
        test = "the G-test of class against joint genotype"
        if params["rank_by"] == "interaction":
            test = "the likelihood-ratio test of what the joint genotype adds to the main effects"
        self._add(
            f"With {_biofs(result)}, the {search['n_tuples']:,.0f} {noun}s of {plural(data['n_vars'], 'SNP')} in "
            f"{plural(data['class_sizes'].sum(), 'sample')} {searched}.",
            f"They were ranked by {test}, and called significant at {params['alpha']:g} after Bonferroni's correction "
            f"for all {noun}s.",
        )

    def _add(self, *sentences: str) -> None:
        self.paragraphs.append(" ".join(sentences))

    def _cite(self, reference: str) -> str:
        if reference not in self.references:
            self.references.append(reference)
        return f"[{self.references.index(reference) + 1}]"

    def _paper(self, method: str) -> str:
        """A baseline's ``citation`` has no year, and only says which variant it is."""
        citation = METHODS[method].citation if method in METHODS else ""
        return f" {self._cite(citation)}" if _YEAR.search(citation) else ""

    def _method(self, step: Mapping[str, Any]) -> str:
        name = step["method"]
        if name not in METHODS:
            return f"the selector {' '.join(str(step['parameters'].get('estimator', name)).split())}"
        paper, aim = self._paper(name), (getdoc(METHODS[name]) or "Choose genes").partition("\n")[0].rstrip(".")
        aim = re.sub(r" \([^()]*\d{4}\)$", "", aim) if paper else aim
        defaults = json.loads(to_json(METHODS[name]().get_params(deep=False)))
        changed = [
            f"{setting} = {value}"
            for setting, value in step["parameters"].items()
            if setting != "random_state" and value != defaults.get(setting)
        ]
        settings = f" ({', '.join(changed)})" if changed else ""
        return f"the method {name}{paper}{settings}, which is designed to {aim[0].lower()}{aim[1:]}"

    def _candidates(self, recipe: Mapping[str, Any], details: Mapping[str, Any]) -> list[str]:
        sentences = [f"Beforehand, {len(recipe['barred']):,} of the genes were ruled out."] if recipe["barred"] else []
        steps = [step for step in (recipe["mask"], recipe["prefilter"]) if step]
        tests = [step for step in steps if step.get("method") == "fdr"]
        for step in steps:
            if step.get("method") != "fdr":
                sentences.append(f"Candidates were first narrowed by {self._method(step.get('selector', step))}.")
            elif step is not tests[-1]:  # only the last test's details are stored
                sentences.append(f"Candidates had to pass a first FDR filter ({step['parameters']['test']}).")
            else:
                kept = f", so the best {details['n_kept']:,} were kept" if details["topped_up"] else ""
                sentences.append(
                    f"Candidates were filtered by {self._test(details)}; on all samples, {details['n_passed']:,} "
                    f"passed{kept}."
                )
        return sentences

    def _test(self, details: Mapping[str, Any]) -> str:
        test, statistic = details["test"], details["statistic"]
        if test == "edger":
            how = f"the quasi-likelihood F-test of edgeR {details['edgeR']} {self._cite(_EDGER)}"
        elif test == "limma":
            how = f"the moderated test of limma {details['limma']} {self._cite(_LIMMA)}"
            how += f" with voom {self._cite(_VOOM)}" if "voom" in statistic else ""
        else:
            how = "Welch's test" if statistic == "Welch" else "the F-test of a linear model"
        if "edgeR" in details:
            how += " on TMM-normalised counts of the genes that passed filterByExpr"
        if details["covariates"]:
            how += f", adjusted for {details['covariates']}"
        if test == "qvalue":
            fixed = "" if details["pi0_estimated"] else ", with the share of null genes fixed at 1"
            control = f"qvalue {details['qvalue']} {self._cite(_QVALUE)}{fixed}"
        else:
            control = f"Benjamini-Hochberg {self._cite(_BH)}"
        in_r = f"; R {details['R']}" if "R" in details else ""
        return f"{how}, at a false discovery rate of {details['fdr']:g} ({control}{in_r})"

    def _validation(self, result: Mapping[str, Any]) -> list[str]:
        if "folds" not in result:
            return ["The panel was not validated on held-out samples."]
        params, data, n_folds = result["params"], result["data"], len(result["folds"])
        if result["batches"].get("held_out"):
            scheme = f"holding out whole batches ({params['batch_key']}) in {plural(n_folds, 'fold')}"
        elif isinstance(params["cv"], str):
            scheme = f"cross-validation with {params['cv']}"
        else:
            repeats = f"{params['n_repeats']} repeats of " if params["n_repeats"] > 1 else ""
            scheme = f"{repeats}stratified {n_folds // params['n_repeats']}-fold cross-validation"
        if params.get("subject_key") is not None:
            scheme += f", keeping each subject's samples together ({data['n_subjects']:,} subjects)"
        elif data["n_subjects"] < data["class_sizes"].sum():
            scheme += ", keeping identical samples together"
        balanced, auc = (result["performance"].loc[name] for name in ("balanced_accuracy", "auc"))
        sentences = [
            f"Performance was estimated by {scheme}; the whole procedure, from preparation to classifier, was "
            "repeated on the training samples of each fold alone.",
            f"Held-out balanced accuracy was {balanced['held_out']:.2f} (95% interval {balanced['low']:.2f} to "
            f"{balanced['high']:.2f}; chance {balanced['chance']:.2f}) and the AUC {auc['held_out']:.2f} "
            f"({auc['low']:.2f} to {auc['high']:.2f}), with Wilson intervals {self._cite(_WILSON)} on the number of "
            "independent subjects, discounted for the overlap of the folds.",
        ]
        if (stability := result["stability"]["stability"]) <= 1:
            sentences.append(
                f"The stability of the selection over the folds was {stability:.2f} {self._cite(_NOGUEIRA)}."
            )
        if test := result.get("permutation"):
            shuffles = plural(len(test["null"]), "permutation")
            sentences.append(f"Repeating the whole procedure on {shuffles} of the labels gave p = {test['pval']:.2g}.")
        return sentences


def _biofs(result: Mapping[str, Any]) -> str:
    return f"biofs {result['versions']['biofs']}"


def _preparation(panel: Panel, recipe: Mapping[str, Any]) -> list[str]:
    normalisation, step = panel.preparation.normalisation, recipe["selector"]
    depth = {"median": "normalised for depth by the median of ratios and ", "total": "normalised by their totals and "}
    scaled = {
        "counts": f"Counts were {depth.get(normalisation.statistic, '')}transformed as "
        f"log2(count + {normalisation.softening:g}).",
        "linear": "Values were put on a log scale by the inverse hyperbolic sine.",
        "log": "Values were taken to be on a log scale.",
        "none": "Values were not transformed.",
    }
    cleaned = "Any missing values were replaced by the gene's median"
    if step["method"] in METHODS and METHODS[step["method"]]().set_params(**step["parameters"]).cleans_outliers():
        cleaned = "Outliers by Tukey's rule, and any missing values, were imputed from the three nearest samples"
    return [scaled[normalisation.scale], f"{cleaned}, and each gene was standardised."]


def _classifier(panel: Panel) -> str:
    if isinstance(panel.model, SVMModel):
        return f"a support vector machine with a {'radial' if panel.model.gamma else 'linear'} kernel"
    return "Gaussian naive Bayes" if isinstance(panel.model, NaiveBayesModel) else "L2-penalised logistic regression"
