"""Sample sheets, and matching them to samples by name."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from biofs._errors import BiofsError, listing, plural, warn
from biofs._files import PathLike
from biofs._kernels.fields import COMMA, GROUPED, POINT, TEXT, WHOLE
from biofs._matrix import Array
from biofs._settings import note
from biofs.io._text import content_of
from biofs.io.tables import vocabulary
from biofs.io.tables.files import grid_of
from biofs.io.tables.table import Table
from biofs.io.tables.values import annotations, storable_names

_OTHER_NAMES = ("file", "original_name", "title")
"""Columns in which readers keep a sample's other names."""
_INDEX = "_index"
_FOLDER_AND_ENDINGS = re.compile(r"^.*[/\\]|(\.(gz|bam|sam|cel|txt|tsv|counts?|fastq|fq)){1,3}$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SampleSheet:
    frame: pd.DataFrame
    keys: dict[str, Array]
    """The text of every column, and of a DataFrame's index."""
    source: str

    @classmethod
    def of(cls, obs: PathLike | pd.DataFrame) -> "SampleSheet":
        if isinstance(obs, pd.DataFrame):
            frame = obs.set_axis(storable_names(obs.columns), axis=1)
            keys = {} if isinstance(obs.index, pd.RangeIndex) else {_INDEX: _spelt(obs.index)}
            keys |= {name: _spelt(frame[name]) for name in frame}
            columns = {name: _storable(frame[name]).reset_index(drop=True) for name in frame}
            return cls(pd.DataFrame(columns, index=range(len(obs))), keys, "the sample sheet")
        grid = grid_of(content_of(obs), str(obs), of_numbers=False)
        table = Table.of(grid, of_numbers=False)
        texts = grid.texts(table.rows, table.columns)
        frame = annotations(table.header[table.columns], texts, table.rows).reset_index(drop=True)
        kinds = grid.kinds_by_column(table.rows)[:, table.columns]
        spoilt = kinds[[TEXT, GROUPED]].sum(axis=0)
        for name in frame.columns[(spoilt > 0) & (kinds[[WHOLE, POINT, COMMA]].sum(axis=0) > 2 * spoilt)]:
            warn(f"The column {name!r} of {obs} is kept as text, since not all its values are plain numbers.")
        return cls(frame, dict(zip(frame, texts.T, strict=True)), str(obs))

    @property
    def words(self) -> set[str]:
        texts = {text for column in self.keys.values() for text in column}
        return set(vocabulary.squeezed([*texts, *map(_without_folder_and_endings, texts)])) - {""}

    def matched_to(self, obs: pd.DataFrame) -> pd.DataFrame:
        """Its rows in the order of the samples, without the column that only repeats their names."""
        column, rows = self._best_match(obs)
        self._refuse_conflicts(column, rows)
        if (rows < 0).any():
            warn(
                f"{self.source} does not list {plural((rows < 0).sum(), 'sample')} ({listing(obs.index[rows < 0])}). "
                "Without a label, a sample takes no part in selection."
            )
        if spare := len(set(self.keys[column]) - set(self.keys[column][rows[rows >= 0]])):
            note(f"{self.source}: left out {plural(spare, 'row')} that matched no sample.")
        return self.frame.drop(columns=column, errors="ignore").reindex(rows).set_axis(obs.index)

    def _best_match(self, obs: pd.DataFrame) -> tuple[str, Array]:
        names = [_spelt(obs.index), *(_spelt(obs[name]) for name in _OTHER_NAMES if name in obs)]
        found = [(key, _rows(own, self.keys[key])) for own, key in product(names, self.keys)]
        most = max(((rows >= 0).sum() for _, rows in found), default=0)
        if not most:
            raise BiofsError(
                f"No column of {self.source} ({listing(self.frame)}) holds the names of the samples "
                f"({listing(obs.index, 3)}). Add one that does; rows are never matched by position."
            )
        best = [(key, rows) for key, rows in found if (rows >= 0).sum() == most]
        if any((rows != best[0][1]).any() for _, rows in best):
            named = [match for match in best if vocabulary.squeezed([match[0]])[0] in vocabulary.IDS]
            if not named or any((rows != named[0][1]).any() for _, rows in named):
                raise BiofsError(
                    f"The columns {listing(key for key, _ in best)} of {self.source} all hold the samples' names, "
                    "in different orders. Name the right one 'sample', and no other like it."
                )
            return named[0]
        return best[0]

    def _refuse_conflicts(self, column: str, rows: Array) -> None:
        keys = self.keys[column]
        distinct = pd.DataFrame(self.keys).drop(columns=[] if column == _INDEX else _INDEX, errors="ignore")
        repeated = pd.Index(keys[~distinct.duplicated().to_numpy()])
        if conflicts := sorted(set(repeated[repeated.duplicated()]) & set(keys[rows[rows >= 0]])):
            raise BiofsError(
                f"{self.source} has rows that disagree for {listing(conflicts)}. Keep one for each sample."
            )


def _spelt(values: Iterable[object]) -> Array:
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return np.array([str(value).strip() for value in whole], dtype=object)


def _storable(column: pd.Series) -> pd.Series:
    """Numbers stay numbers; all else becomes text, which an .h5ad file can always hold."""
    if column.dtype.kind in "iuf":
        return column if isinstance(column.dtype, np.dtype) else column.astype(float)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type in ("string", "integer"):
        return column
    return pd.Series(_spelt(column), dtype=object).mask(column.isna().to_numpy())


def _as_r_renames(name: str) -> str:
    """R turns punctuation into dots, and puts an X before a digit."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", name.casefold()))


def _without_folder_and_endings(name: str) -> str:
    return _as_r_renames(_FOLDER_AND_ENDINGS.sub("", name))


def _rows(names: Array, keys: Array) -> Array:
    """Each name's row, or -1. A looser spelling counts only where it leaves one name and one key."""
    first = {key: row for row, key in reversed(list(enumerate(keys))) if key}
    rows = np.array([first.get(name, -1) for name in names])
    for loosen in (str.casefold, _as_r_renames, _without_folder_and_endings):
        if (rows >= 0).all():
            break
        spare = _unambiguous(first.keys() - set(keys[rows[rows >= 0]]), loosen)
        wanted = _unambiguous(set(names[rows < 0]), loosen)
        pairs = {name: first[spare[loose]] for loose, name in wanted.items() if loose in spare}
        rows = np.array([pairs.get(name, row) for name, row in zip(names, rows, strict=True)])
    return rows


def _unambiguous(names: set[str], loosen: Callable[[str], str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(loosen(name), []).append(name)
    return {loose: group[0] for loose, group in groups.items() if len(group) == 1}
