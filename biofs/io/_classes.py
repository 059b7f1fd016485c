"""Finding the column of classes, and making it ``.obs["label"]``."""

import re
import unicodedata

import numpy as np
import pandas as pd

from biofs._annotations.subjects import names_subjects
from biofs._errors import BiofsError, listing, warn
from biofs._settings import note
from biofs.io.tables import vocabulary
from biofs.io.tables.layout import are_classes, position_of
from biofs.io.tables.values import as_categories, storable_names

_REPLICATE = re.compile(r"[\W_]+(rep(licate)?)?\d+([\W_].*)?$", re.IGNORECASE)
_NOT_CLASSES = vocabulary.SAMPLE_IDS | {"batch", "plate", "lane", "fold", "split", "replicate", "originalname"}
NAME_PREFIX = "name_prefix"


def named_column(obs: pd.DataFrame, label: str) -> str:
    for spelling in (label, *storable_names([label])):
        if (position := position_of(spelling, obs.columns)) is not None:
            return obs.columns[position]
    raise BiofsError(f"There is no label column {label!r}. The columns are: {listing(obs, 30)}.")


def evident_column(obs: pd.DataFrame) -> str | None:
    """The one called label, or else the only one that is named like classes, or else the only one that looks so."""
    words = dict(zip(obs, vocabulary.squeezed(obs.columns), strict=True))
    named = [name for name in obs if words[name] == "label"] or [
        name for name in obs if words[name] in vocabulary.CLASSES and 1 < obs[name].nunique() < len(obs)
    ]
    candidates = named or [
        name
        for name in obs
        if words[name] not in _NOT_CLASSES
        and not names_subjects(name)
        and are_classes(obs[name].dropna().to_numpy(dtype=object))
    ]
    if len(candidates) > 1:
        note(f"Several columns could hold the classes: {listing(candidates, 30)}. Name one as label=NAME.")
    return candidates[0] if len(candidates) == 1 else None


def with_label(obs: pd.DataFrame, column: str) -> pd.DataFrame:
    classes = obs[column] if isinstance(obs[column].dtype, pd.CategoricalDtype) else _spelt(obs[column])
    sizes = classes.value_counts(sort=False)
    shown = ", ".join(f"{name} {size}" for name, size in sizes.iloc[:8].items()) + ", ..." * (len(sizes) > 8)
    note(f"Classes, from {column!r}: {shown or 'none'}.")
    _doubt_respellings(column, sizes.index)
    return joined(obs.drop(columns="label") if column == "label" else obs, classes.to_frame("label"))


def with_name_prefix(obs: pd.DataFrame) -> pd.DataFrame:
    """Offer the groups that names such as WT_1 and KO_2 spell out."""
    prefixes = pd.Series([_REPLICATE.sub("", name) for name in obs.index], index=obs.index, dtype=object)
    if NAME_PREFIX in obs or not are_classes(prefixes.to_numpy()) or prefixes.value_counts().min() < 2:
        return obs
    note(f"The sample names start with {listing(prefixes.unique())}, which .obs[{NAME_PREFIX!r}] now holds.")
    return obs.assign(**{NAME_PREFIX: as_categories(prefixes)})


def joined(obs: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """An earlier column of the same name and other content is kept, as ``original_<name>``."""
    obs = obs.copy()
    for name in added:
        if name in obs and not _spelt(obs[name]).equals(_spelt(added[name])):
            kept = storable_names([*obs, f"original_{name}"])[-1]
            note(f"The earlier column {name!r} is now {kept!r}.")
            obs = obs.rename(columns={name: kept})
        obs[name] = added[name]
    return obs


def _doubt_respellings(column: str, classes: pd.Index) -> None:
    plain = pd.Index([unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".") for name in classes])
    # Genotypes such as AA, Aa and aa differ by case on purpose.
    twins = classes[plain.duplicated(keep=False) & np.array([len(name) > 2 for name in plain], bool)]
    if len(twins):
        warn(f"The classes {listing(twins)} in {column!r} differ only in spelling. Spell each class one way.")


def _spelt(column: pd.Series) -> pd.Series:
    whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return as_categories(column.astype("Int64") if whole else column)
