"""The classes of the samples."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biofs._annotations.columns import require_column
from biofs._annotations.subjects import names_subjects
from biofs._errors import BiofsError, listing
from biofs._matrix import Array

Label = str | int | float | bool
Groups = Iterable[Label] | Mapping[Any, Any] | None
_MAX_CLASSES = 200
_MANY_NUMBERS = 20
# In order of preference: "normal" beats "negative" if both occur.
_CONTROL_NAMES = (
    r"(?<![a-z])(controls?|ctrl|normal|healthy)(?![a-z])",
    r"(?<![a-z])(neg|negative|untreated|benign|wt|wild.?type|placebo|mock|vehicle)(?![a-z])",
    r"^(non[\W_]|no$|not[\W_]|false$|0$)|-$",
)


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    rows: Array
    """The samples that take part."""
    y: Array
    classes: tuple[Label, ...]
    reference: int

    @classmethod
    def of(cls, obs: pd.DataFrame, groupby: str | None, groups: Groups, reference: Label | None) -> "Labels":
        column = _label_column(obs, groupby)
        codes, classes = _encode(obs[column])
        if groups is None:
            _refuse_respellings(column, classes)
        else:
            codes, classes = _regroup(column, codes, classes, groups)
        rows = np.flatnonzero(codes >= 0)
        return cls._checked(column, rows, codes[rows], classes, reference)

    def only(self, kept: Array, reference: Label | None) -> "Labels":
        """Some of the samples. A class that loses all its own is dropped, so the reference is chosen again."""
        present, y = np.unique(self.y[kept], return_inverse=True)
        return self._checked(self.column, self.rows[kept], y, [self.classes[code] for code in present], reference)

    @classmethod
    def _checked(cls, column: str, rows: Array, y: Array, classes: list[Any], reference: Label | None) -> "Labels":
        if fault := _fault(y, classes):
            raise BiofsError(f"The label column {column!r} {fault}")
        return cls(column, rows, y, tuple(classes), _reference(classes, reference))


def labels_now(obs: pd.DataFrame, column: str, groups: Groups, classes: list[Label]) -> Array:
    """Each sample's position among an earlier result's classes, or -1. By now a class may have one sample or none."""
    if column not in obs:
        raise BiofsError(f"The label column {column!r} is no longer in .obs. Put it back, or select again.")
    codes, found = _encode(obs[column])
    if groups is not None:
        codes, found = _regroup(column, codes, found, groups, lenient=True)
    codes = _recode(codes, [str(name) for name in found], [str(name) for name in classes])[0]
    if not (codes >= 0).any():
        raise BiofsError(f"No sample in {column!r} is any longer labelled {listing(classes)}. Select again.")
    return codes


def labels_among(obs: pd.DataFrame, groupby: str | None, classes: list[Label]) -> tuple[str, Array]:
    """The label column, and each sample's position in ``classes`` or -1 if it has no label."""
    column = _label_column(obs, groupby)
    codes, found = _encode(obs[column])
    complaint = "The column {!r} holds {!r}, which the panel does not know. Rename such labels or drop their samples"
    names = [classes[_find(classes, name, complaint.format(column, name))] for name in found]
    return column, _recode(codes, names, classes)[0]


def _label_column(obs: pd.DataFrame, groupby: str | None) -> str:
    if groupby is not None:
        if not isinstance(groupby, str):
            raise BiofsError("groupby must name a column. Put the labels in adata.obs['label'] first.")
        require_column(obs, groupby, "label")
        return groupby
    if "label" in obs:
        return "label"
    candidates = [name for name in obs if _could_be_labels(obs, name)]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise BiofsError(f"Several columns could hold the classes: {listing(candidates, 30)}. Name one as groupby.")
    raise BiofsError(
        f"No column of .obs looks like classes; the columns are: {listing(obs, 30)}. "
        "Read the data with a sample sheet (obs=FILE), add a column named 'label', or name one as groupby."
    )


def _could_be_labels(obs: pd.DataFrame, name: Any) -> bool:
    if not isinstance(name, str) or name.endswith("_predicted") or names_subjects(name):
        return False
    codes, classes = _encode(obs[name])
    # A stray class of one must not rule a column out, or another would be taken in silence.
    return 2 <= len(classes) <= min(_MAX_CLASSES, (codes >= 0).sum() / 2) and not _is_continuous(classes)


def _encode(column: pd.Series) -> tuple[Array, list[Any]]:
    """Codes, with -1 for no label, and the classes as plain Python values of one type."""
    codes, found = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    values = [value.item() if isinstance(value, np.generic) else value for value in found]
    if all(isinstance(value, float) and value.is_integer() for value in values):
        values = [int(value) for value in values]
    elif {type(value) for value in values} not in ({bool}, {int}, {float}):
        values = [str(value) for value in values]
    names = [None if str(value).strip() in ("", "nan", "<NA>") else value for value in values]
    classes = list(dict.fromkeys(name for name in names if name is not None))
    return _recode(codes, names, classes if isinstance(column.dtype, pd.CategoricalDtype) else sorted(classes))


def _recode(codes: Array, names: list[Any], classes: list[Any]) -> tuple[Array, list[Any]]:
    position = {name: index for index, name in enumerate(classes)}
    return np.array([*(position.get(name, -1) for name in names), -1], dtype=np.intp)[codes], classes


def _regroup(
    column: str, codes: Array, classes: list[Any], groups: Any, *, lenient: bool = False
) -> tuple[Array, list[Any]]:
    """``lenient`` passes over names that the column lacks."""
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise BiofsError("groups must be a list of classes, or a mapping from old names to new ones.")
    pairs = list(groups.items()) if isinstance(groups, Mapping) else [(name, None) for name in groups]
    renamed: dict[int, Any] = {}
    for key, value in pairs:
        merges = isinstance(value, list | tuple | set)
        for old in list(value or ()) if merges else [key]:
            if lenient and not any(_is_same(name, old) for name in classes):
                continue
            index = _find(classes, old, f"groups names {old!r}, which is not in the column {column!r}")
            new = key if merges else classes[index] if value is None else value
            if renamed.setdefault(index, new) != new:
                raise BiofsError(f"groups puts {old!r} in two classes. Name it once.")
    names = [new.item() if isinstance(new, np.generic) else new for new in renamed.values()]
    if len({type(name) for name in names}) > 1:
        names = [str(name) for name in names]
    renamed = dict(zip(renamed, names, strict=True))
    return _recode(codes, [renamed.get(index) for index in range(len(classes))], list(dict.fromkeys(names)))


def _is_same(name: Any, other: Any) -> bool:
    return bool(name == other or str(name) == str(other))


def _find(classes: list[Any], wanted: Any, complaint: str) -> int:
    for index, name in enumerate(classes):
        if _is_same(name, wanted):
            return index
    raise BiofsError(f"{complaint}. The classes are: {listing(classes, 30)}.")


def _refuse_respellings(column: str, classes: list[Any]) -> None:
    seen: dict[str, Any] = {}
    for name in classes:
        text = str(name).strip()
        # Genotypes such as AA, Aa and aa differ by case on purpose.
        twin = seen.setdefault(text.casefold() if len(text) > 2 else text, name)
        if twin != name:
            raise BiofsError(
                f"The label column {column!r} holds both {twin!r} and {name!r}. Spell each class one way or, "
                "if they do differ, list the classes as groups."
            )


def _is_continuous(classes: list[Any]) -> bool:
    limit = {float: _MANY_NUMBERS // 2, int: _MANY_NUMBERS * 3}.get(type(classes[0]))
    return limit is not None and len(classes) > limit


def _fault(y: Array, classes: list[Any]) -> str | None:
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels"
        return f"has {found}. Selection needs at least two classes: name another column as groupby."
    lone = np.bincount(y) == 1
    if _is_continuous(classes) or (not isinstance(classes[0], str) and lone.any() and len(classes) > _MANY_NUMBERS):
        return (
            f"looks continuous, with {len(classes)} distinct numbers. biofs predicts classes: "
            "cut it into some first, for example with pandas.qcut."
        )
    if lone.all() or len(classes) > _MAX_CLASSES:
        return (
            f"has {len(classes)} distinct values for {len(y)} samples, like an identifier. "
            f"Name a column of at most {_MAX_CLASSES} classes as groupby."
        )
    if lone.any():
        return (
            f"has only one sample of {listing(np.array(classes)[lone])}. "
            "Leave such classes out, or merge them with others, with groups."
        )
    return None


def _reference(classes: list[Any], reference: Label | None) -> int:
    if reference is not None:
        return _find(classes, reference, f"The reference {reference!r} is not a class")
    for pattern in _CONTROL_NAMES:
        matches = [index for index, name in enumerate(classes) if re.search(pattern, str(name).lower())]
        if matches:
            return min(matches, key=lambda index: len(str(classes[index])))
    return 0
