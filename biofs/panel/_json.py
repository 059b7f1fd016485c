"""The panel's file format. The keys are the fields of the dataclasses, so renaming one changes the format."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from biofs._errors import BiofsError
from biofs._matrix import Array
from biofs.scoring import LinearModel, Model, NaiveBayesModel, SVMModel
from biofs.transforms import SCALES, Normalisation, Preparation
from biofs.transforms._covariates import Covariate
from biofs.transforms._quantiles import N_LEVELS

FORMAT_VERSION = 1
MAX_BYTES = 64_000_000
_FORMAT = "biofs-panel"
_MODEL_KINDS = {LinearModel: "linear", SVMModel: "svm", NaiveBayesModel: "naive_bayes"}


def encode(panel: Any) -> str:
    header = {"format": _FORMAT, "format_version": FORMAT_VERSION}
    return json.dumps(header | _plain(panel), default=_plain, allow_nan=False)


def _plain(value: Any) -> Any:
    if not is_dataclass(value):
        return value.tolist()
    kind = {"kind": _MODEL_KINDS[type(value)]} if type(value) in _MODEL_KINDS else {}
    return kind | {field.name: getattr(value, field.name) for field in fields(value)}


def decode(text: str | bytes, source: str = "This") -> dict[str, Any]:
    """The checked fields of a panel."""
    try:
        _require(len(text) <= MAX_BYTES, f"it is larger than {MAX_BYTES // 10**6} MB")
        stored = json.loads(text)
        _require(stored["format"] == _FORMAT, "its format is another")
        version = stored["format_version"]
        if version <= FORMAT_VERSION:
            return _panel_fields(stored)
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise BiofsError(f"{source} is not a whole biofs panel: {cause}. Give a file that biofs saved.") from error
    raise BiofsError(f"This panel has format version {version}, from a later biofs. Upgrade biofs to open it.")


def _panel_fields(stored: dict[str, Any]) -> dict[str, Any]:
    names = {key: _names(stored[key]) for key in ("genes", "symbols", "anchors", "anchor_symbols")}
    genes, symbols, anchors, anchor_symbols = names.values()
    substitutes = [_names(own) for own in _list(stored["substitutes"])]
    covariates = [_covariate(own) for own in _list(stored["covariates"])]
    classes, preparation = _list(stored["classes"]), stored["preparation"]
    _require(len(genes) == len(symbols) == len(substitutes) > 0, "the lists of genes do not match")
    _require(len(anchors) == len(anchor_symbols), "the lists of anchors do not match")
    _require(_numbers(stored, "sharpness") > 0, "sharpness is not positive")
    _require(len(set(classes)) == len(classes) > 1 and stored["reference"] in classes, "the classes are wrong")
    mean, sd, median = (_numbers(preparation, key, len(genes)) for key in ("mean", "sd", "median"))
    _require((sd > 0).all(), "sd is not positive")
    return names | {
        "substitutes": substitutes,
        "covariates": covariates,
        "classes": classes,
        "reference": stored["reference"],
        "magnitude_range": _numbers(stored, "magnitude_range", 2),
        "preparation": Preparation(_normalisation(preparation["normalisation"], len(anchors)), mean, sd, median),
        "model": _model(stored["model"], len(genes) + sum(len(c.mean) for c in covariates), len(classes)),
        "sharpness": float(stored["sharpness"]),
    }


def _covariate(stored: dict[str, Any]) -> Covariate:
    name, *levels = _names([stored["name"], *_list(stored["levels"])])
    mean, sd = (_numbers(stored, key, len(levels) - 1 if levels else 1) for key in ("mean", "sd"))
    _require((sd > 0).all(), "sd is not positive")
    return Covariate(name, levels, mean, sd)


def _normalisation(stored: dict[str, Any], n_anchors: int) -> Normalisation:
    _require(stored["scale"] in SCALES, "the scale is unknown")
    _require(stored["statistic"] in (("median", "total") if n_anchors else ("none",)), "the statistic is unknown")
    _require(_numbers(stored, "softening") > 0, "softening is not positive")
    has_profile = stored["statistic"] == "median" and stored["scale"] != "counts"
    _require(has_profile or stored["profile"] == [], "there is a profile without use")
    return Normalisation(
        scale=stored["scale"],
        softening=float(stored["softening"]),
        statistic=stored["statistic"],
        reference=_numbers(stored, "reference", min(len(stored["reference"]), n_anchors) if has_profile else n_anchors),
        profile=_numbers(stored, "profile", n_anchors, N_LEVELS) if has_profile else np.zeros((0, N_LEVELS)),
        corrects_all=stored["corrects_all"] is True,
        level_range=_numbers(stored, "level_range", 2),
        slope_range=_numbers(stored, "slope_range", 2),
        scatter_limit=float(_numbers(stored, "scatter_limit")),
        whole_numbers=bool(stored["whole_numbers"]),
    )


def _model(stored: dict[str, Any], n_genes: int, n_classes: int) -> Model:
    if stored["kind"] == "linear":
        return LinearModel(_numbers(stored, "coef", n_classes, n_genes), _numbers(stored, "intercept", n_classes))
    if stored["kind"] == "naive_bayes":
        mean, variance = (_numbers(stored, key, n_classes, n_genes) for key in ("mean", "variance"))
        _require((variance > 0).all(), "a variance is not positive")
        return NaiveBayesModel(mean, variance, _numbers(stored, "log_prior", n_classes))
    _require(stored["kind"] == "svm", "the kind of classifier is unknown")
    _require(_numbers(stored, "gamma") >= 0, "gamma is negative")
    n_pairs, n_vectors = n_classes * (n_classes - 1) // 2, len(stored["vectors"])
    return SVMModel(
        gamma=float(stored["gamma"]),
        vectors=_numbers(stored, "vectors", n_vectors, n_genes),
        dual=_numbers(stored, "dual", n_pairs, n_vectors),
        bias=_numbers(stored, "bias", n_pairs),
    )


def _list(stored: Any) -> list[Any]:
    _require(isinstance(stored, list), "a list is something else")
    return stored


def _names(stored: Any) -> list[str]:
    _require(all(isinstance(name, str) for name in _list(stored)), "a name is not text")
    return stored


def _numbers(stored: dict[str, Any], key: str, *shape: int) -> Array:
    values = np.array(stored[key], dtype=np.float64)
    _require(values.shape == shape and np.isfinite(values).all(), f"{key} has the wrong size or a gap")
    return values


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
