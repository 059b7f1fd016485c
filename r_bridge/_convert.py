"""Python values as R's, and back. Import it only once R has started.

rpy2's own converters differ between its versions, belong to one thread, and turn missing integers into numbers.
"""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from rpy2 import rinterface as ri
from scipy import sparse

from r_bridge._session import call_here

_NA_INTEGER = np.iinfo(np.int32).min
_NA_REAL = np.uint64(0x7FF8_0000_0000_07A2).view(np.float64)


def to_r(value: Any) -> Any:
    """Mappings become named lists, and sequences vectors. NaN and pandas' missing values become NA."""
    if value is None or isinstance(value, ri.Sexp):
        return ri.NULL if value is None else value
    if isinstance(value, Mapping):
        return _with(ri.ListSexpVector([to_r(item) for item in value.values()]), names=_strings(list(value)))
    if isinstance(value, pd.DataFrame):
        return _data_frame(value)
    if sparse.issparse(value):
        csc = value.tocsc()
        parts = {"values": csc.data.astype(float), "rows": csc.indices, "pointers": csc.indptr, "shape": csc.shape}
        return call_here("sparse_matrix", convert=False, **parts)
    if isinstance(value, os.PathLike):  # as bytes, which R need not translate to its locale
        return ri.baseenv["rawToChar"](ri.ByteSexpVector(os.fsencode(value)))
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _column(pd.Series(value))
    array = np.asarray(value)
    vector = _vector(array.ravel(order="F"))
    return _with(vector, dim=to_r(array.shape)) if array.ndim > 1 else vector


def _data_frame(table: pd.DataFrame) -> Any:
    """R refuses repeated or missing row names, so such an index becomes a column."""
    if not table.index.is_unique or table.index.nlevels > 1 or table.index.hasnans:
        table = table.reset_index(allow_duplicates=True)
    numbered = table.index.equals(pd.RangeIndex(len(table)))
    attributes = {
        "names": _strings(table.columns),
        "row.names": to_r(np.arange(len(table)) + 1) if numbered else _strings(table.index),
    }
    if table.index.name is not None:
        attributes["index_name"] = to_r(str(table.index.name))
    return _with(ri.ListSexpVector([_column(column) for _, column in table.items()]), "data.frame", **attributes)


def _column(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int32)
        factor = ri.IntSexpVector.from_memoryview(memoryview(np.where(codes < 0, _NA_INTEGER, codes + 1).data))
        kind = ["ordered", "factor"] if column.cat.ordered else ["factor"]
        return _with(factor, kind, levels=_strings(column.cat.categories))
    return _vector(column.to_numpy() if isinstance(column.dtype, np.dtype) else column.to_numpy(dtype=object))


def _vector(values: np.ndarray) -> Any:
    missing = pd.isna(values)
    if values.dtype.kind == "O":
        kinds = {"boolean": bool, "integer": np.int64, "floating": float, "mixed-integer-float": float}
        dtype = kinds.get(pd.api.types.infer_dtype(values[~missing]))
        values = values if dtype is None else np.where(missing, 0, values).astype(dtype)
    kind = values.dtype.kind
    if kind == "b" or (kind in "iu" and values.min(initial=0) > _NA_INTEGER and values.max(initial=0) < 2**31):
        integers = values.astype(np.int32)
        integers[missing] = _NA_INTEGER
        vector = ri.IntSexpVector.from_memoryview(integers.data)
        return ri.baseenv["as.logical"](vector) if kind == "b" else vector
    if kind in "iuf":
        reals = np.ascontiguousarray(values, dtype=np.float64)
        return ri.FloatSexpVector.from_memoryview((np.where(missing, _NA_REAL, reals) if missing.any() else reals).data)
    return _strings(values)


def _strings(values: Any) -> Any:
    missing = pd.isna(pd.Series(values, dtype=object))
    return ri.StrSexpVector([ri.NA_Character if gap else str(v) for v, gap in zip(values, missing, strict=True)])


def _with(vector: Any, classes: str | list[str] | None = None, **attributes: Any) -> Any:
    for name, value in attributes.items():
        vector.do_slot_assign(name, value)
    # Set as a mere attribute, the class would not be dispatched on.
    return vector if classes is None else ri.baseenv["class<-"](vector, to_r(classes))


def from_r(value: Any) -> Any:
    """Named lists become dicts, and vectors arrays, even those of one element. Names of vectors are dropped."""
    if value.typeof == ri.RTYPES.NILSXP:
        return None
    classes, attributes = set(value.rclass), set(value.list_attrs())
    if "dgCMatrix" in classes:
        values, rows, pointers, shape = (from_r(value.do_slot(name)) for name in ("x", "i", "p", "Dim"))
        return sparse.csc_matrix((values, rows, pointers), shape=tuple(shape))
    if value.typeof == ri.RTYPES.VECSXP:
        items = [from_r(item) for item in value]
        if "data.frame" in classes:
            rows = from_r(ri.baseenv["attr"](value, "row.names"))
            index = pd.Index(rows) if rows.dtype == object else pd.RangeIndex(len(rows))
            index.name = value.do_slot("index_name")[0] if "index_name" in attributes else None
            return pd.DataFrame(dict(enumerate(items)), index=index).set_axis(list(value.do_slot("names")), axis=1)
        return dict(zip(value.do_slot("names"), items, strict=True)) if "names" in attributes else items
    if "factor" in classes:
        codes = np.maximum(_numbers(value, np.int32), 0) - 1
        return pd.Categorical.from_codes(codes, from_r(value.do_slot("levels")), ordered="ordered" in classes)
    return _array(value, tuple(value.do_slot("dim")) if "dim" in attributes else (len(value),))


def _array(value: Any, shape: tuple[int, ...]) -> Any:
    """Whole numbers and truth values with gaps become pandas' nullable arrays or, in a matrix, floats."""
    if value.typeof == ri.RTYPES.STRSXP:
        values = np.array([None if item is ri.NA_Character else item for item in value], dtype=object)
    elif value.typeof == ri.RTYPES.REALSXP:
        values = _numbers(value, np.float64)
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, which would make NumPy warn
    elif value.typeof in (ri.RTYPES.INTSXP, ri.RTYPES.LGLSXP):
        values = _numbers(value, np.int32)
        missing = values == _NA_INTEGER
        values = values.astype(bool) if value.typeof == ri.RTYPES.LGLSXP else values
        if missing.any() and len(shape) == 1:
            return (pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray)(values, missing)
        values = np.where(missing, np.nan, values) if missing.any() else values
    else:
        raise TypeError(f"R's {value.rclass[0]} has no counterpart")
    return values.reshape(shape, order="F")


def _numbers(value: Any, dtype: type) -> np.ndarray:
    return np.asarray(value.memoryview(), dtype=dtype).flatten(order="F") if len(value) else np.zeros(0, dtype)
