"""The law that each batching call gives back every value or is refused, on random columns."""

import collections
import datetime
import fractions
import math
import random
import warnings

import numpy as np

import nest

INTEGERS = [0, 1, -1, 7, 17, 127, 300, 2049, 2**24 + 1, -(2**31), 2**40, 2**53 + 1, 2**64 - 1]
FLOATS = [0.0, 0.5, -3.0, 0.1, 300.0, 7e4, 1700000000.5, 1e30, 1e300, math.inf, math.nan]
TEXTS = ["", "a", "<pad>", "né", "\0", "12"]
DAYS = ["2020-02-01", "1970-01-01", "3000-01-01", "NaT"]
NUMBERS = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
]
OTHERS = ["longdouble", ">i4", "U", "S", "O of str", "O of bytes"]
OTHERS += ["M8[M]", "M8[W]", "M8[D]", "M8[ns]", "m8[D]", "m8[ns]"]
OTHERS += ["T"] * (np.lib.NumpyVersion(np.__version__) >= "2.0.0")
PADDING = [None] * 8 + [True, 1j, b"<pad>", np.float32(0.25), np.int64(2049), np.ma.masked]
PADDING += [*INTEGERS, *FLOATS, *TEXTS, np.datetime64("2020-02-01"), np.timedelta64(36, "h")]
PADDING += [datetime.timedelta(days=2), ("<pad>", 300), ("<pad>", 3), (2049, 0.5)]

HIDDEN, BLANK = object(), object()
Time = collections.namedtuple("Time", "kind nanoseconds")


def random_dtype(rng, dtypes):
    if "U" in dtypes and rng.random() < 0.15:
        return tuple(rng.choices([dtype for dtype in dtypes if dtype != "T"], k=2))
    return rng.choice(dtypes)


def random_vector(rng, dtype, size):
    if isinstance(dtype, tuple):
        fields = [random_vector(rng, each, size) for each in dtype]
        records = np.zeros(size, [("a", fields[0].dtype), ("b", fields[1].dtype)])
        records["a"], records["b"] = fields
        return records
    if dtype[0] in "USTO":
        texts = rng.choices(TEXTS, k=size)
        return np.array(
            [t.encode() for t in texts] if dtype in ("S", "O of bytes") else texts, dtype[0]
        )
    if dtype[0] == "M":
        return np.array(rng.choices(DAYS[:2] if "ns" in dtype else DAYS, k=size), "M8[D]").astype(
            dtype
        )
    if dtype[0] == "m":
        return np.array(rng.choices([0, 1, 2**40], k=size), dtype)
    small = rng.random() < 0.5
    pool = INTEGERS[: 4 if small else None] + FLOATS[: 3 if small else None] * ("int" not in dtype)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Whatever a cast makes of them is the input.
        vector = np.array([np.array(n).astype(dtype) for n in rng.choices(pool, k=size)], dtype)
        return vector * vector.dtype.type(1j) if "complex" in dtype and not small else vector


def items_of(value):
    """Return the scalars of any tensor in a form that compares exactly, in row-major order."""
    if isinstance(value, list):
        return [item for row in value for item in items_of(row)]
    if isinstance(value, (nest.RaggedTensor, nest.SparseTensor)):
        return items_of(getattr(value, "flat_values", value.values))
    if not isinstance(value, nest.Tensor):
        return [_item(value)]
    value = value.compute() if hasattr(value, "compute") else value
    array = np.atleast_1d(nest.constant_value(value))
    plain, mask = np.asarray(array).ravel(), np.ma.getmaskarray(array).ravel()
    pairs = zip(plain, mask["a"] if array.dtype.names else mask, strict=True)
    return [HIDDEN if is_hidden else _item(item) for item, is_hidden in pairs]


def _item(value):
    if value is np.ma.masked:
        return HIDDEN
    if isinstance(value, (tuple, np.void)):
        return tuple(map(_item, value))
    if isinstance(value, datetime.timedelta):
        value = np.timedelta64(value)
    if isinstance(value, (np.datetime64, np.timedelta64)):
        if np.isnat(value):
            return math.nan
        value = value.astype("M8[D]") if value.dtype == "M8[M]" else value
        unit = np.timedelta64(1, np.datetime_data(value.dtype)[0]) // np.timedelta64(1, "ns")
        return Time(value.dtype.kind, int(value.astype("int64")) * int(unit))
    if isinstance(value, np.clongdouble):
        return complex(value) if value.imag else _item(value.real)
    if isinstance(value, np.longdouble):
        return int(value) if np.isfinite(value) and abs(value) > 2.0**53 else float(value)
    return value.item() if isinstance(value, np.generic) else value


def came_through(given, found, is_padding=False):
    if given is BLANK:
        is_record = type(found) is tuple
        blank = (0, "", b"", Time("m", 0), Time("M", 0))
        return all(came_through(BLANK, each) for each in found) if is_record else found in blank
    if is_padding and type(given) is int and not given:
        return came_through(BLANK, found)
    if type(found) is tuple:
        fields = given if type(given) is tuple else [given] * len(found)
        pairs = zip(fields, found, strict=True)
        return all(came_through(*pair, is_padding) for pair in pairs)
    if is_padding and {type(given), type(found)} == {str, bytes}:
        return _encoded(given) == _encoded(found)
    if not all(isinstance(each, (int, float, complex)) for each in (given, found)):
        return type(given) is type(found) and given == found
    if isinstance(given, int):
        return given == found
    return all(_is_rounded(getattr(given, part), getattr(found, part)) for part in ("real", "imag"))


def _encoded(text):
    return text.encode() if isinstance(text, str) else text


def _is_rounded(given, found):
    """A float may lose all but the first of its binary digits, as in a float8, but no more."""
    if given == found or (given != given and found != found):
        return True
    if not isinstance(found, float) or not math.isfinite(given) or not math.isfinite(found):
        return False
    return abs(fractions.Fraction(given) - fractions.Fraction(found)) <= abs(given) / 4


def _padded(rows, padding):
    filler = BLANK if padding is None else _item(padding), True
    width = max(map(len, rows))
    marked = [[(item, False) for item in row] + [filler] * (width - len(row)) for row in rows]
    return [item for row in marked for item in row]


def _row(vector):
    return [vector] if isinstance(vector, list) else nest.stack([vector])


def random_call(rng, forms, dtypes, xps):
    """Return a call, the (item, is padding) that it must give, and whether it may be refused."""
    name = rng.choice(["stack", "pad", "concatenate", "padded", "missing", "cuts", "unravel"])
    dtype, form, size = random_dtype(rng, dtypes), rng.choice(forms), rng.randint(1, 3)
    is_uniform = name == "cuts" or rng.random() < 0.4
    vectors = []
    for _ in range(rng.randint(1, 3)):
        count = size if name in ("stack", "missing", "unravel", "cuts") else rng.randint(0, 3)
        vector = random_vector(rng, dtype if is_uniform else random_dtype(rng, dtypes), count)
        is_python = not is_uniform and vector.dtype.char in "?ldDUS" and rng.random() < 0.5
        vectors.append(vector.tolist() if is_python and name != "unravel" else form(vector, rng))
    rows, padding, xp = list(map(items_of, vectors)), rng.choice(PADDING), rng.choice(xps)
    plain = [(item, False) for row in rows for item in row]
    may_refuse = not is_uniform or xp is not None
    if name == "stack":
        return lambda: nest.stack(vectors, xp=xp), plain, may_refuse
    if name == "concatenate":
        return lambda: nest.concatenate(vectors), plain, not is_uniform
    if name == "cuts":
        batch, order = vectors[0], rng.choices(range(-size, size), k=2)
        expected = rows[0] * 2 + rows[0][::-1] + [rows[0][index] for index in order * 2]

        def cuts():
            whole = nest.stack(nest.unstack(batch)), nest.concatenate(nest.split(batch, 2))
            picked = nest.take(batch, order), nest.take(batch, [order])
            return [*whole, nest.take(batch, slice(None, None, -1)), *picked]

        return cuts, [(item, False) for item in expected], False
    if name == "unravel":
        vector = form(random_vector(rng, random_dtype(rng, dtypes), size * len(vectors)), rng)
        if rng.random() < 0.5:
            return lambda: (lambda v, unravel: unravel(v))(*nest.ravel(vectors)), plain, True
        return lambda: nest.ravel(vectors)[1](vector), _padded([items_of(vector)], None), True
    may_refuse = may_refuse or padding is not None
    if name == "pad":
        return (
            lambda: nest.pad_and_stack(vectors, padding, xp=xp),
            _padded(rows, padding),
            may_refuse,
        )
    if name == "missing":
        options = {"allow_missing": True, "xp": xp}
        call = lambda: nest.pad_and_stack([*vectors, None], padding, **options)  # noqa: E731
        return call, _padded([*rows, []], padding), may_refuse
    padding = 0 if padding is None else padding
    call = lambda: nest.concatenate(map(_row, vectors), padding_values=padding)  # noqa: E731
    return call, _padded(rows, padding), True


def check_values_come_through(seeds, forms, dtypes, xps=(None,), text_is_bytes=False):
    """A form takes a NumPy vector and a random generator, and returns the value to batch."""
    refused = 0
    for seed in seeds:
        call, expected, may_refuse = random_call(random.Random(seed), forms, dtypes, xps)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                warnings.filterwarnings("ignore", module="numpy.ma")  # of its own fill values
                found = items_of(call())
        except nest.StructureError:
            assert may_refuse, seed
            refused += 1
            continue
        assert len(found) == len(expected), seed
        for (given, is_padding), item in zip(expected, found, strict=True):
            given = _encoded(given) if text_is_bytes and isinstance(item, bytes) else given
            assert came_through(given, item, is_padding), (seed, given, item)
    assert refused <= 0.7 * len(seeds)


def as_is(vector, rng):
    return vector


def masked(vector, rng):
    return np.ma.array(vector, mask=[rng.random() < 0.4 for _ in vector])
