"""Delimited text to numbers. Unlike a reader of typed columns, it is as quick on a wide table as on a tall one.

``data`` is an array of bytes that ends with a line feed.
"""

from fractions import Fraction
from string import ascii_letters

import numba
import numpy as np

from biofs._kernels import Array, kernel

EMPTY, MISSING, TEXT, WHOLE, POINT, COMMA, GROUPED = range(7)
"""What a field holds. ``COMMA`` is like 1,5. ``GROUPED`` is like 1,234.5 or 5%, and gets no value."""
N_KINDS = 7
NOT_GIVEN = frozenset(["", "NA", "na", "N/A", "n/a", "NaN", "nan", "<NA>", "?", "null", "NULL"])
NOT_GIVEN |= {"#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!"}
"""Spellings of a missing value in any column. ``None`` and ``-`` are not among them, since they can be classes."""

_LF, _CR, _SPACE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n\r +,-.09e"
_LOWER_CASE = 32
_IN_GROUPED = np.isin(np.arange(256), list("0123456789+-., '%\u00a0\u202f\u2019".encode()))
_WORDS = {word.lower(): np.nan for word in sorted(NOT_GIVEN | {"None", ".", "-", "--", "---"}) if word}
_WORDS |= {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")}
_LONGEST_WORD = 9
_WORD_CODES = np.array([sum((byte | _LOWER_CASE) << 7 * i for i, byte in enumerate(w.encode())) for w in _WORDS])
_WORD_VALUES = np.array(list(_WORDS.values()))
_STARTS_NAME = np.isin(np.arange(256), [ord(c) for c in ascii_letters if c.lower() not in {w[0] for w in _WORDS}])

_EXACT_POWER, _MAX_POWER = 22, 280
_EXACT_POWERS = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_POWERS = np.array([float(power) for power in _EXACT_POWERS])
_POWER_ERRORS = np.array([float(power - Fraction(float(power))) for power in _EXACT_POWERS])
_STRIDE = 128
_EACH_BYTE = 0x0101010101010101

# A call costs as much as parsing a number.
_inlined = numba.njit(forceinline=True, error_model="numpy")


@_inlined
def _byte(data: Array, at: int) -> int:
    return data[np.uint64(at)]  # unsigned, to spare the test for a negative index


@kernel
def _ends_field(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR)


@kernel
def _field(data: Array, at: int, separator: int, quote: int) -> tuple[int, int, int]:
    """Where a field's content starts and stops, and where the field ends. A quote that never closes is text."""
    while data[at] == _SPACE and separator != _SPACE:
        at += 1
    if data[at] == quote:
        stop = at + 1
        while stop < len(data) - 1 and (data[stop] != quote or data[stop + 1] == quote):
            stop += 2 if data[stop] == quote else 1
        end = stop + 1
        while end < len(data) and data[end] == _SPACE and separator != _SPACE:
            end += 1
        if end < len(data) and _ends_field(data[end], separator):
            return at + 1, stop, end
    end = at
    while not _ends_field(data[end], separator):
        end += 1
    return at, end, end


@_inlined
def _skim(data: Array, at: int, separator: int, quote: int) -> tuple[int, int, bool]:
    """Where the line ends, how many separators it has, and whether it has a quote."""
    count, quoted = 0, False
    while at + _STRIDE <= len(data):  # a fixed stride with no way out compiles to vector instructions
        ends = quotes = separators = np.uint8(0)
        for offset in range(_STRIDE):
            byte = _byte(data, at + offset)
            ends |= np.uint8((byte == _LF) | (byte == _CR))
            quotes |= np.uint8(byte == np.uint8(quote))
            separators = np.uint8(separators + (byte == np.uint8(separator)))
        if ends:
            break
        at, count, quoted = at + _STRIDE, count + int(separators), quoted | bool(quotes)
    while (_byte(data, at) != _LF) & (_byte(data, at) != _CR):
        at, count, quoted = at + 1, count + (_byte(data, at) == separator), quoted | (_byte(data, at) == quote)
    return at, count, quoted


@kernel
def split(data: Array, at: int, until: int, line: int, separator: int, quote: int, out: Array) -> tuple[int, int, int]:
    """Fill ``out`` with the start, field count and line number of rows. Return their count, and where to go on."""
    count = 0
    while at < until and count < len(out):
        end, separators, quoted = _skim(data, at, separator, quote)
        width = separators + 1
        if quoted:
            end, width = _field(data, at, separator, quote)[2], 1
            while data[end] == separator:
                end, width = _field(data, end + 1, separator, quote)[2], width + 1
        if end > at:
            out[count, 0], out[count, 1], out[count, 2] = at, width, line
            count += 1
        at = end + (2 if data[end] == _CR and data[end + 1] == _LF else 1)
        line += 1
    return count, at, line


@kernel
def _halves(value: float) -> tuple[float, float]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


@_inlined
def _scaled(digits: int, power: int) -> float:
    """The float nearest to ``digits * 10 ** power``."""
    value = float(digits)
    if digits < 2**53 and -_EXACT_POWER <= power <= 0:
        return value / _POWERS[_MAX_POWER - power]
    if abs(power) > _MAX_POWER:
        return value * 10.0 ** float(power // 2) * 10.0 ** float(power - power // 2) if digits else 0.0
    # Dekker's product carries twice the precision, so that a float written in full comes back the same.
    factor = _POWERS[_MAX_POWER + power]
    (a, b), (c, d), product = _halves(value), _halves(factor), value * factor
    error = ((a * c - product) + a * d + b * c) + b * d
    return product + (error + value * _POWER_ERRORS[_MAX_POWER + power] + (digits - int(value)) * factor)


@_inlined
def _eight_digits(data: Array, at: int) -> int:
    """The value of the next eight bytes, or -1 unless all are digits. One integer holds them all."""
    word = np.int64(0)
    for offset in range(8):
        word |= np.int64(_byte(data, at + offset)) << 8 * offset
    word ^= _ZERO * _EACH_BYTE
    if (word | word + 6 * _EACH_BYTE) & ~(0x0F * _EACH_BYTE):
        return -1
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return int((word * 10_000 + (word >> 32)) & 0xFFFFFFFF)


@_inlined
def _number(data: Array, at: int, separator: int) -> tuple[int, float, int]:
    """The kind, value and end of the number that starts here."""
    sign = -1.0 if _byte(data, at) == _MINUS else 1.0
    at += (_byte(data, at) == _MINUS) | (_byte(data, at) == _PLUS)
    first, digits, power, kind = at, 0, 0, WHOLE
    while _ZERO <= _byte(data, at) <= _NINE:
        if digits < 10**17:
            digits = digits * 10 + (_byte(data, at) - _ZERO)
        else:
            power += 1
        at += 1
    if _byte(data, at) == _POINT or (_byte(data, at) == _COMMA and separator != _COMMA):
        kind = POINT if _byte(data, at) == _POINT else COMMA
        at, first = at + 1, first + 1
        while digits < 10**10 and at + 8 <= len(data):
            eight = _eight_digits(data, at)
            if eight < 0:
                break
            digits, power, at = digits * 10**8 + eight, power - 8, at + 8
        while _ZERO <= _byte(data, at) <= _NINE:
            if digits < 10**17:
                digits, power = digits * 10 + (_byte(data, at) - _ZERO), power - 1
            at += 1
    if at == first:
        return TEXT, np.nan, at
    if _byte(data, at) | _LOWER_CASE == _E:
        direction = -1 if _byte(data, at + 1) == _MINUS else 1
        at += 1 + ((_byte(data, at + 1) == _MINUS) | (_byte(data, at + 1) == _PLUS))
        first, exponent = at, 0
        while _ZERO <= _byte(data, at) <= _NINE:
            exponent, at = min(exponent * 10 + (_byte(data, at) - _ZERO), 10**6), at + 1
        if at == first:
            return TEXT, np.nan, at
        power += direction * exponent
    return kind, sign * _scaled(digits, power), at


@kernel
def _content(data: Array, start: int, stop: int) -> tuple[int, float]:
    """The kind and value of a field that is not a bare number."""
    while start < stop and data[start] <= _SPACE:
        start += 1
    while start < stop and data[stop - 1] <= _SPACE:
        stop -= 1
    if start == stop:
        return EMPTY, np.nan
    kind, value, end = _number(data, start, _COMMA if data[stop] == _COMMA else _LF)  # in quotes, a comma is decimal
    if kind != TEXT and end == stop:
        return kind, value
    if stop - start <= _LONGEST_WORD:
        code = 0
        for i in range(stop - start):
            code |= (data[start + i] | _LOWER_CASE) << 7 * i
        for word in range(len(_WORD_CODES)):
            if code == _WORD_CODES[word]:
                return MISSING if np.isnan(_WORD_VALUES[word]) else WHOLE, _WORD_VALUES[word]
    for at in range(end, stop):
        if not _IN_GROUPED[data[at]] or data[at] == _MINUS:
            return TEXT, np.nan
    return TEXT if kind == TEXT or end > stop else GROUPED, np.nan


@kernel
def parse(data: Array, rows: Array, separator: int, quote: int, kinds: Array, values: Array) -> None:
    for row in range(len(rows)):
        at, width = rows[row, 0], rows[row, 1]
        for column in range(width):
            end, count = at, 0
            while _ZERO <= _byte(data, end) <= _NINE:
                end, count = end + 1, count * 10 + (_byte(data, end) - _ZERO)
            if (_byte(data, end) == separator) & (0 < end - at < 18):  # a plain count needs no call
                kinds[row, column], values[row, column], at = WHOLE, count, end + 1
                continue
            if _STARTS_NAME[_byte(data, at)]:  # nor does a plain name
                while not _ends_field(_byte(data, end), separator):
                    end += 1
                kinds[row, column], values[row, column], at = TEXT, np.nan, end + 1
                continue
            kind, value, end = _number(data, at, separator)
            if kind == TEXT or not _ends_field(_byte(data, end), separator):
                start, stop, end = _field(data, at, separator, quote)
                kind, value = _content(data, start, stop)
            kinds[row, column], values[row, column], at = kind, value, end + 1
        for column in range(width, kinds.shape[1]):
            kinds[row, column], values[row, column] = EMPTY, np.nan


@kernel
def tally(kinds: Array, by_row: Array, by_column: Array) -> None:
    """Add up the fields of each kind."""
    for row in range(len(kinds)):
        present = 0
        for column in range(kinds.shape[1]):
            present |= 1 << kinds[row, column]
        for kind in range(N_KINDS):
            if present >> kind & 1:
                count = np.int32(0)
                for column in range(kinds.shape[1]):
                    found = kinds[row, column] == np.uint8(kind)
                    by_column[kind, column] += found
                    count = np.int32(count + found)
                by_row[kind, row] = count


@kernel
def gather(data: Array, rows: Array, columns: Array, separator: int, quote: int, out: Array) -> int:
    """Copy the text of some columns, in rising order, with a zero byte after each field. Return the length."""
    length = 0
    for row in range(len(rows)):
        at, passed = rows[row, 0], 0
        for column in columns:
            start = stop = 0
            while passed <= column < rows[row, 1]:
                start, stop, end = _field(data, at, separator, quote)
                at, passed = end + 1, passed + 1
            while start < stop:
                out[length] = data[start]
                length += data[start] != 0
                start += 2 if data[start] == quote and data[start + 1] == quote else 1
            out[length] = 0
            length += 1
    return length
