"""Which samples must stay together in a fold."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from biofs._annotations.columns import require_column
from biofs._errors import BiofsError, listing
from biofs._matrix import Array, Matrix

SubjectKey = str | Literal[False] | None
_SUBJECT_NAME = re.compile(
    r"(?!(age|sex|gender|is|n|number)[\W_])(.*[\W_])?(patient|donor|subject|individual|participant)s?"
    r"[\W_]*(id|identifier|no|nr|num|number|name|code|barcode|uuid)?[\W_]*(ch1)?",
    re.IGNORECASE,
)


def names_subjects(column: object) -> bool:
    return _SUBJECT_NAME.fullmatch(str(column)) is not None


def subject_column(obs: pd.DataFrame, subject_key: SubjectKey, label_column: str) -> str | None:
    if subject_key is False:
        return None
    if subject_key is not None:
        require_column(obs, subject_key, "subject")
        return subject_key
    codes = {name: subject_codes(obs[name]) for name in obs if names_subjects(name) and name != label_column}
    repeating = [name for name in codes if codes[name].max() + 1 < len(obs)]
    if any((codes[name] != codes[repeating[0]]).any() for name in repeating):
        raise BiofsError(
            f"The columns {listing(repeating)} all look like subjects but group the samples differently. "
            "Name the right one as subject_key, or pass subject_key=False."
        )
    return repeating[0] if repeating else None


def independent_units(X: Matrix, subjects: pd.Series | None) -> Array:
    """A number for each sample, shared by those of one subject and by identical ones."""
    twins = pd.factorize(np.array([hash(row) for row in _row_bytes(X)]))[0]
    if not twins.any():
        raise BiofsError("All samples are identical or empty. Check that the right matrix or layer was given.")
    if subjects is None:
        return twins
    n = len(twins)
    links = sparse.coo_array((np.ones(n), (twins, n + subject_codes(subjects))), shape=(2 * n, 2 * n))
    return pd.factorize(connected_components(links, directed=False)[1][twins])[0]


def subject_codes(subjects: pd.Series) -> Array:
    """Numbered by first appearance. Case and padding are ignored, and a sample without a subject is its own."""
    names = subjects.astype("string").str.strip().str.casefold()
    codes = pd.factorize(names.mask(names.isin(["", "nan"])))[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _row_bytes(X: Matrix) -> Iterator[bytes]:
    if not sparse.issparse(X):
        return (row.tobytes() for row in X)
    if np.count_nonzero(X.data) < len(X.data):
        X = X.copy()
        X.eliminate_zeros()
    return (X.data[start:end].tobytes() + X.indices[start:end].tobytes() for start, end in pairwise(X.indptr.tolist()))
