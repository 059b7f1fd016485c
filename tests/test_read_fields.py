"""The parser of delimited text, against Python's own."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biofs import BiofsError
from biofs._kernels import fields
from biofs.io._text import open_bytes, open_text, view_of
from biofs.io.tables.grid import TextGrid


@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.3f}", "{:.6g}", "{:+.0f}", ' "{:.10E}" '])
def test_numbers_equal_pythons(spelling):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-250, 250, 20_000) if "e" in spelling else None
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 15, 20_000) if values is None else values
    texts = [spelling.format(value) for value in values.tolist()]
    grid = TextGrid("\n".join(f"{text},1" for text in texts).encode(), "text", ",")
    np.testing.assert_array_equal(grid.values[:, 0], [float(text.strip(' "')) for text in texts])


@given(
    st.lists(st.lists(st.text('ab1 é,;\t"\n', max_size=5), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_text_comes_back_as_csv_wrote_it(rows, separator, quoting):
    csv.writer(written := io.StringIO(), delimiter=separator, quoting=quoting).writerows(rows)
    texts = TextGrid(written.getvalue().encode(), "text", separator).texts(range(len(rows)), [2, 0, 1])
    assert texts.tolist() == [[row[i].strip() for i in (2, 0, 1)] for row in rows]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_of_any_length_are_cut_as_csv_wrote_them(ending):
    rows = [["x" * n, "a,b" if n % 3 else "a", *[""] * (n % 150)] for n in range(400)]
    csv.writer(written := io.StringIO(), lineterminator=ending).writerows(rows)
    assert TextGrid(written.getvalue().encode(), "text", ",").widths.tolist() == [len(row) for row in rows]


@given(st.from_regex(r"[0-9]{0,3}\.[0-9]{0,12}[0-9/:\xb9 ][0-9]{0,2}", fullmatch=True))
def test_only_digits_make_decimals(text):
    (value, _), _ = TextGrid(f"{text}\t1\npadding\tpadding".encode(), "text", "\t").values
    try:
        expected = float(text)
    except ValueError:
        expected = np.nan
    np.testing.assert_allclose(value, expected, rtol=2**-52)


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        (fields.MISSING, ["NA", "nan", "#DIV/0!", "?", " n/a ", "-"]),
        (fields.TEXT, ["1-Sep", "1e", "e5", "+", "12 ng", "2024-01-31", "NANOG", "1_000", "0x1F", '"5']),
        (fields.GROUPED, ["1,234.5", "1.234,5", "1 234", "5%"]),
        (fields.COMMA, ["1,5", "-0,25e3"]),
        (fields.WHOLE, ["7", "-Inf", "1e3"]),
    ],
)
def test_kinds(kind, cells):
    assert TextGrid("\t".join(cells).encode(), "text", "\t").kinds[0].tolist() == [kind] * len(cells)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(bytes(range(256)) * 50)[:-20], "cut short"),
        (gzip.compress(b"a" * 99)[:10] + b"\xff" * 99, "damaged"),
        (gzip.compress(b"a" * 99)[:-8] + bytes(8), "damaged"),
        (gzip.compress(b"g\t1\n" * 2**20) * 1000, "more than 200 times"),
        ("gène".encode("latin-1"), "not UTF-8"),
    ],
    ids=["cut", "garbled", "checksum", "bomb", "latin-1"],
)
def test_unsound_files_are_refused(content, message, tmp_path):
    (path := tmp_path / "file").write_bytes(content)
    with pytest.raises(BiofsError, match=message), open_text(path) as stream:
        stream.read()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(pack, tmp_path):
    (path := tmp_path / "file").write_bytes(pack(b"a" * 1000))
    with open_bytes(path, limit=1000) as stream:
        assert stream.read() == b"a" * 1000
    with pytest.raises(BiofsError, match="limit"), open_bytes(path, limit=999) as stream:
        stream.read()


def test_one_long_line_does_not_fill_the_memory():
    with pytest.raises(BiofsError, match="far more than the others"):
        TextGrid(b"," * 10_000 + b"\n" + b"a,1\n" * 10_000, "text", ",")


def test_a_comma_is_decimal_only_where_it_does_not_separate():
    assert TextGrid(b' 1, 2,"3,5",4 ,5', "text", ",").values.tolist() == [[1, 2, 3.5, 4, 5]]


@pytest.mark.parametrize("size", [0, 1, 2**20, 3 * 2**20 + 1])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_view_holds_the_whole_file(size, pack, tmp_path):
    content = np.random.default_rng(0).bytes(size)
    (path := tmp_path / "file").write_bytes(pack(content))
    assert bytes(view_of(path)) == content
