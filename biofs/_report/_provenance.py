"""The settings, seeds and versions behind the results."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from biofs._report._parts import Table

_R_SOFTWARE = ("R", "edgeR", "limma", "qvalue")


def provenance(adata: AnnData, results: Mapping[str, str]) -> list[tuple[str, Table]]:
    """For each result, a title and a table."""
    return [(f"biofs.{tool}, stored as {key!r}", _table(adata.uns[key])) for key, tool in results.items()]


def _table(result: Mapping[str, Any]) -> Table:
    params, test = result["params"], result.get("prefilter") or result.get("details") or {}
    versions = dict(sorted(result["versions"].items())) | {name: test[name] for name in _R_SOFTWARE if name in test}
    rows = {
        "Seed": params.get("rng"),
        "Settings": _settings({name: value for name, value in params.items() if name != "rng"}),
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
    rows = {name: value for name, value in rows.items() if value is not None}
    return Table.of({"": rows, " ": rows.values()}, {})


def _settings(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} = ({_settings(value)})" if isinstance(value, Mapping) else f"{name} = {value}"
        for name, value in sorted(params.items())
        if value is not None
    )
