"""The classification task that a tool's arguments pick out of an AnnData."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from biofs._annotations.labels import Groups, Label, Labels
from biofs._annotations.study import Study
from biofs._annotations.subjects import SubjectKey, independent_units, subject_column
from biofs._errors import listing, warn
from biofs._expression import Expression, symbols_of
from biofs._matrix import Array, Matrix, has_gaps


@dataclass(frozen=True, eq=False)
class Task:
    study: Study
    rows: Array
    """The study's samples among the AnnData's."""
    column_of: Array
    """For each of the AnnData's variables, its column in the study."""
    params: dict[str, Any]
    """The arguments as they were resolved, fit to be stored."""

    @classmethod
    def of(
        cls,
        adata: AnnData,
        groupby: str | None,
        *,
        groups: Groups,
        reference: Label | None,
        subject_key: SubjectKey,
        layer: str | None,
    ) -> "Task":
        groups, groups_text = storable_groups(groups)
        labels = Labels.of(adata.obs, groupby, groups, reference)
        data = Expression.of(adata, layer, labels.rows)
        empty = _is_empty(data.X)
        if empty.any() and not empty.all():
            warn(f"Left out {listing(adata.obs_names[labels.rows[empty]])}: every value is missing.")
            labels, data = labels.only(~empty, reference), replace(data, X=data.X[~empty])
        obs = adata.obs.iloc[labels.rows]
        subject_name = subject_column(obs, subject_key, labels.column)
        study = Study(
            X=data.X,
            y=labels.y,
            subjects=independent_units(data.X, None if subject_name is None else obs[subject_name]),
            obs=obs,
            genes=data.genes.to_numpy(dtype=object),
            name_order=np.argsort(data.genes.to_numpy(dtype=str), kind="stable"),
            symbols=symbols_of(adata.var)[np.unique(data.column_of, return_index=True)[1]],
            classes=labels.classes,
            reference=labels.reference,
        )
        params = {
            "groupby": labels.column,
            "groups": groups_text,
            "reference": labels.classes[labels.reference],
            "subject_key": subject_name,
            "layer": layer,
        }
        return cls(study, labels.rows, data.column_of, params)

    @classmethod
    def again(cls, adata: AnnData, params: Mapping[str, Any]) -> "Task":
        """The task that stored ``params`` describe."""
        return cls.of(
            adata,
            params["groupby"],
            groups=stored_groups(params),
            reference=params["reference"],
            subject_key=params.get("subject_key") or False,
            layer=params.get("layer"),
        )


def storable_groups(groups: Groups) -> tuple[Groups, str | None]:
    """The groups in a form that can be read twice, and as the text that :func:`stored_groups` reads."""
    if isinstance(groups, Mapping):
        return groups, to_json(list(groups.items()))  # JSON would turn the keys into text
    if isinstance(groups, Iterable) and not isinstance(groups, str):
        groups = list(groups)
    return groups, None if groups is None else to_json(groups)


def stored_groups(params: Mapping[str, Any]) -> Groups:
    groups = json.loads(params.get("groups") or "null")
    return dict(groups) if groups and isinstance(groups[0], list) else groups


def _is_empty(X: Matrix) -> Array:
    if sparse.issparse(X) or not has_gaps(X):
        return np.zeros(X.shape[0], dtype=bool)
    return np.asarray(np.isnan(X).all(axis=1))


def to_json(value: Any) -> str:
    """Text for what ``.uns`` cannot hold as it is."""
    return json.dumps(
        value,
        default=lambda item: (
            list(item) if isinstance(item, set) else item.tolist() if hasattr(item, "tolist") else repr(item)
        ),
    )
