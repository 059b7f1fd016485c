"""From a table in either orientation to samples x features."""

import warnings
from collections.abc import Collection
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.subjects import names_subjects
from biofs._errors import BiofsError, listing, plural, warn
from biofs._kernels.fields import EMPTY
from biofs._matrix import Array
from biofs._settings import note
from biofs.io.tables import vocabulary as known
from biofs.io.tables.layout import MANY_FEATURES, Layout, are_classes, position_of
from biofs.io.tables.odd_samples import doubt_odd_samples
from biofs.io.tables.options import TableOptions
from biofs.io.tables.table import Table
from biofs.io.tables.values import annotations, as_categories, matrix, with_numbers

_ALIGNMENT_ENDINGS = r"(?i)([._]?Aligned\.(sortedByCoord\.)?out|[._]sorted)?\.[bs]am$"


def table_to_anndata(table: Table, options: TableOptions, label: str | None, listed: set[str]) -> AnnData:
    """``listed`` are the squeezed cells of the sample sheet."""
    source, layout = table.grid.source, Layout(table, options.id_column)
    if options.orientation is None:
        in_rows, reason = layout.orientation(label, listed)
        note(f"{source}: took the samples to be in {'rows' if in_rows else 'columns'}, since {reason}.")
    else:
        in_rows = options.orientation == "samples_in_rows"
    row_aside, column_aside = _not_measured(layout, in_rows, options.annotations, label)
    summaries = known.among(layout.row_words, known.UNASSIGNED_READS)
    summaries[-3:] |= known.among(layout.row_words[-3:], known.TOTALS)
    if summaries.any():
        note(f"{source}: left out the summary rows {listing(layout.row_names[summaries])}.")
    kept, row_aside = ~row_aside & ~summaries, row_aside & ~summaries
    rows, others = table.rows[kept], table.columns[table.columns != layout.id_column]
    columns, beside = others[~column_aside[others]], others[column_aside[others]]
    X = matrix(table, rows, columns, transpose=not in_rows, decimal=options.decimal)
    if "" in table.header[columns]:
        raise BiofsError(
            f"Column {columns[table.header[columns] == ''][0] + 1} of {source} has numbers but no name. "
            "Name it in the header, or delete it."
        )
    if not in_rows and layout.id_column is None and options.id_column is None:
        raise BiofsError(
            f"No column of {source} seems to name the features. Name one as id_column=NAME, "
            "or pass id_column=False to have them numbered."
        )
    down = annotations(table.header[beside], table.grid.texts(rows, beside), layout.row_names[kept])
    above = table.grid.texts(table.rows[row_aside], columns).T
    across = annotations(layout.row_names[row_aside], above, table.header[columns])
    id_name = None if layout.id_column is None else table.header[layout.id_column]
    if id_name and (layout.id_column != table.columns[0] or known.squeezed([id_name])[0] not in known.IDS):
        note(f"{source}: took the names of the {'samples' if in_rows else 'features'} from the column {id_name!r}.")
    obs, var = (down, across) if in_rows else (across, down)
    for frame, slot in ((obs, ".obs"), (var, ".var")):
        if len(frame.columns):
            note(f"{source}: kept {listing(frame)} in {slot}, apart from the measurements.")
    if not in_rows:
        obs = _with_header_classes(obs, source)
        doubt_odd_samples(X, table.header[columns], layout.column_kinds[:, columns], source)
    elif id_name and names_subjects(id_name) and obs.index.has_duplicates:
        obs[id_name.replace("/", "_")] = obs.index
    return assembled(X, obs, var, source)


def assembled(X: Array, obs: pd.DataFrame, var: pd.DataFrame, source: str) -> AnnData:
    """Name every sample and feature. ``obs`` stays text until its classes have been found."""
    symbols = var.columns[known.among(known.squeezed(var.columns), known.SYMBOLS)]
    symbol = min(symbols, key=lambda name: ("symbol" not in name.lower(), name != "symbol"), default=None)
    if symbol is not None:
        var = var.rename(columns={symbol: "symbol"})
        var["symbol"] = as_categories(var["symbol"].fillna(""))
    obs, var = _with_sample_names(obs, source), with_numbers(var)
    var.index = _filled(var.index, "f", source)
    if var.index.has_duplicates:
        repeats = plural(var.index.duplicated().sum(), "feature")
        note(f"{source}: {repeats} with the name of an earlier one, which selection will average with it.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        return AnnData(X, obs=obs, var=var)


def _not_measured(layout: Layout, in_rows: bool, asked: Collection[str], label: str | None) -> tuple[Array, Array]:
    table = layout.table
    rows, columns = layout.text_rows.copy(), layout.text_columns | layout.id_columns
    if layout.wanted_id_column is False:
        columns = layout.text_columns | known.name_identifiers(table.header, table.words)
    n_features = len(layout.number_columns if in_rows else table.rows)
    about_samples = known.ABOUT_SAMPLES | (known.CLINICAL if n_features >= MANY_FEATURES else set())
    if in_rows:
        rows = np.logical_and.accumulate(rows)  # further down, it is a sample with text for values
        columns |= known.among(table.words, about_samples)
    else:
        rows |= known.among(layout.row_words, about_samples - known.ALSO_GENES)
        columns |= known.among(table.words, known.ABOUT_FEATURES) & ~pd.Index(table.header).duplicated(keep=False)
        columns |= layout.column_kinds[EMPTY] == layout.column_kinds.sum(axis=0)
        if "logfc" in table.words:  # the rest of limma's and edgeR's tables
            columns |= np.isin(table.header, ["t", "B", "F", "LR"])
    for name in asked:
        if position_of(name, table.header) is None and (row := position_of(name, layout.row_names)) is not None:
            rows[row] = True
        else:
            columns[layout.column_named(name)] = True
    names, aside = (table.header, columns) if in_rows else (layout.row_names, rows)
    if label is not None and (position := position_of(label, names)) is not None:
        aside[position] = True
    return rows, columns


def _with_header_classes(obs: pd.DataFrame, source: str) -> pd.DataFrame:
    names = obs.index.to_numpy()
    if not are_classes(names):
        return obs
    lone = names[~obs.index.duplicated(keep=False)]
    if len(lone):
        raise BiofsError(
            f"The header of {source} holds classes, but only one column is named {listing(lone)}. "
            "If that is no sample, or one that you can spare, name it in annotations=NAMES."
        )
    note(f"{source}: the header holds the classes.")
    naming = next((name for name in obs if obs[name].nunique() == len(obs)), None)
    obs = obs.assign(**{"header" if "label" in obs else "label": as_categories(pd.Series(names)).array})
    if naming is None:
        return obs.set_axis(pd.Index([""] * len(obs), dtype=object))
    return obs.set_index(naming).rename_axis(None)


def _with_sample_names(obs: pd.DataFrame, source: str) -> pd.DataFrame:
    names = _filled(obs.index, "s", source)
    if names.str.contains(r"(?i)\.[bs]am$").all():
        obs, paths = obs.assign(file=names), [PureWindowsPath(name) for name in names]
        stems = pd.Index([path.name for path in paths], dtype=object).str.replace(_ALIGNMENT_ENDINGS, "", regex=True)
        folders = pd.Index([path.parent.name for path in paths], dtype=object)
        names = next((short for short in (stems, folders) if short.is_unique and "" not in short), names)
    if names.has_duplicates:
        warn(
            f"{source} repeats the sample names {listing(names[names.duplicated()].unique())}. Later copies now end "
            "in #2, #3 and so on, and samples of one name count as one subject."
        )
        subject = {} if any(map(names_subjects, obs)) else {"subject": names}
        obs = obs.assign(original_name=names, **subject)
        copies = names.to_series().groupby(level=0).cumcount()
        names = pd.Index([f"{name}#{copy + 1}" if copy else name for name, copy in copies.items()], dtype=object)
    return obs.set_axis(names)


def _filled(names: pd.Index, letter: str, source: str) -> pd.Index:
    """Number those that have no name."""
    filled = names.to_numpy(copy=True)
    blank = np.flatnonzero(filled == "")
    filled[blank] = [f"{letter}{position + 1:0{len(str(len(names)))}}" for position in blank]
    if 0 < len(blank) < len(names):
        warn(f"{source} has {plural(len(blank), 'row')} without a name, now called {listing(filled[blank], 3)}.")
    return pd.Index(filled, dtype=object)
