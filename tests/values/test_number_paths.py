"""Numbers in each text format, on each instruction set, against the C library and Python's int.

PROPERTY_ROUNDS=N tries N times as many.
"""

import ctypes
import math
import os
import random
import struct
from functools import cache
from pathlib import Path

import pytest

from program import ctrbatch, instruction_sets
from tensors import flat

NROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "1"))

# A vector path declines a group of rows for one odd cell, so like texts come in runs.
RUN_LENGTH = 48

LIBC = ctypes.CDLL(None)
LIBC.strtof.restype = ctypes.c_float
READERS = {"float32": lambda text: LIBC.strtof(text.encode(), None), "float64": float}

# A line that holds one number, and the column that it lands in.
CRITEO = "1\t{}" + "\t" * 13 + "\t0a1b2c3d" * 25
FLOAT_PLACES = {
    "criteo": (CRITEO, "I1", "float"),
    "csv": ("1,{}", "1", "float"),
    "slot": ("click:1 v:{}", "v", "floats"),
    "multislot": ("1 1 1 {}", "1", "floats"),
    "ctr-csv": ("1 {}", "1", "floats"),
    "libsvm": ("1 7:{}", "features_weight", None),
    "libffm": ("1 3:7:{}", "3_weight", None),
}
ID_PLACES = {
    "criteo": (CRITEO, "I1", "id"),
    "csv": ("1,{}", "1", "id"),
    "slot": ("click:1 v:{}", "v", "ids"),
    "ctr-svm": ("1 {}:6001", "6001", "ids"),
    "multislot": ("1 1 1 {}", "1", "ids"),
    "ctr-csv": ("1 {}", "1", "ids"),
    "libsvm": ("1 {}:1", "features", "ids weighted"),
    "libffm": ("1 3:{}:1", "3", "ids weighted"),
}
RANGES = {
    "int32": range(-(2**31), 2**31),
    "uint32": range(2**32),
    "int64": range(-(2**63), 2**64),  # asked for by name, it keeps the 64 bits of a uint64
    "uint64": range(2**64),
}


def midpoint(low_bits):
    low, high = struct.unpack("<2f", struct.pack("<2I", low_bits, low_bits + 1))
    return (low + high) / 2


def float_families(rng):
    def digits(most):
        return "".join(rng.choices(rng.choice(["0123456789", "09"]), k=rng.randint(1, most)))

    def pointed(most):
        text = digits(most)
        place = rng.randint(0, len(text))
        return f"{text[:place]}.{text[place:]}"

    def near_midpoint(low, high, most, style):
        return f"{midpoint(rng.randrange(low, high)):.{rng.randint(most // 2, most)}{style}}"

    return [
        lambda: digits(7),
        lambda: str(2**24 + rng.randrange(9_000_000)),
        lambda: str(2 ** rng.randint(53, 63) + rng.choice([1, 2**10, 2**29, 2**29 + 1, 2**39 - 1])),
        lambda: pointed(6),
        lambda: pointed(15),
        lambda: pointed(20),
        lambda: pointed(40),
        lambda: f"{pointed(9)}e{rng.randint(-55, 28)}",
        lambda: near_midpoint(0x3A000000, 0x41200000, 18, "f"),
        lambda: near_midpoint(0x47000000, 0x4B800000, 10, "f"),
        lambda: near_midpoint(0, 0x7F7FFFFF, 40, "e"),
        lambda: near_midpoint(0, 0x800001, 120, "e"),
        lambda: repr(math.ldexp(rng.randrange(2**20), -1074)),
    ]


@cache
def float_texts():
    rng = random.Random(1)
    texts = [
        rng.choice(signs) + make()
        for _ in range(2 * NROUNDS)
        for signs in ([""], ["", "-"])
        for make in float_families(rng)
        for _ in range(RUN_LENGTH)
    ]
    return [text for text in texts if math.isfinite(READERS["float32"](text))]


@cache
def whole_numbers():
    """Each length in a run, then each side of every power of ten and of two."""
    rng = random.Random(2)
    numbers = [
        rng.choice(signs) * rng.randrange(10 ** (length - 1), 10**length)
        for _ in range(NROUNDS)
        for signs in ([1], [1, -1])
        for length in range(1, 23)
        for _ in range(RUN_LENGTH)
    ]
    edges = sorted([10**n for n in range(23)] + [2**n for n in range(67)] + [3 * 2**63, 5 * 2**64])
    return numbers + [sign * (e + step) for sign in (1, -1) for e in edges for step in (-1, 0, 1)]


def as_id(number, id_type):
    if number not in RANGES[id_type]:
        return None
    return number - 2**64 if id_type == "int64" and number >= 2**63 else number


def assert_read_as(format_name, place, options, texts, expected):
    """An expected value of None is a row that must be refused."""
    line, column, kind = place
    Path("log").write_text("".join(line.format(text) + "\n" for text in texts))
    arguments = ["log", "-F", format_name, "--on-error", "skip-row"]
    arguments += ["--no-header"] if format_name == "csv" else []
    arguments += ["-c", f"{column} {kind} {options}"] if kind else []
    wanted = [
        (t, repr(value)) for t, value in zip(texts, expected, strict=True) if value is not None
    ]
    for isa in instruction_sets():
        values = flat(ctrbatch(*arguments, CTRBATCH_ISA=isa).table[column])[0].tolist()
        for (text, spelling), value in zip(wanted, values, strict=True):
            assert (isa, text, repr(value)) == (isa, text, spelling)


@pytest.mark.parametrize(
    ("format_name", "float_type"),
    [(name, "float32") for name in FLOAT_PLACES]
    + [(name, "float64") for name, (_, _, kind) in FLOAT_PLACES.items() if kind],
)
def test_floats_round_as_strtof_and_strtod(format_name, float_type):
    expected = map(READERS[float_type], float_texts())
    place = FLOAT_PLACES[format_name]
    assert_read_as(format_name, place, f"type={float_type}", float_texts(), expected)


@pytest.mark.parametrize("format_name", ID_PLACES)
@pytest.mark.parametrize("id_type", RANGES)
def test_an_id_is_exact_or_refused(format_name, id_type):
    numbers = whole_numbers()
    expected = [as_id(number, id_type) for number in numbers]
    texts = list(map(str, numbers))
    assert_read_as(format_name, ID_PLACES[format_name], f"type={id_type}", texts, expected)


@pytest.mark.parametrize("format_name", ["criteo", "csv", "slot"])
@pytest.mark.parametrize("id_type", RANGES)
def test_a_hex_id_is_exact_or_refused(format_name, id_type):
    numbers = [number for number in whole_numbers() if number >= 0] * 2
    expected = [as_id(number, id_type) for number in numbers]
    texts = [format(n, "x" if i < len(numbers) / 2 else "08X") for i, n in enumerate(numbers)]
    assert_read_as(format_name, ID_PLACES[format_name], f"hex type={id_type}", texts, expected)
