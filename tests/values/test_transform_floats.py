"""Transforms of floats, against plain Python in double."""

import math
import random
from bisect import bisect_right

import numpy as np
import pytest

from rules import float32, through

# Both ends of the table of small logarithms, and numbers that float32 or 8 digits do not hold.
NUMBERS = [*range(-12, 1030), 0.1, -0.5, 2.5, 16777217, 99999999, 123456789012, 1e-30, 1e30]
FORMULAS = {
    "clip=-1.5:100": lambda x: min(max(x, -1.5), 100),
    "clip=:7": lambda x: min(x, 7),
    "clip=0: log1p": lambda x: math.log1p(max(x, 0)),
    "log=13": lambda x: math.log(x + 13),
    "scale=-3:600": lambda x: (x + 3) / 603,
    "log=20 clip=3:5 scale=3:5": lambda x: (min(max(math.log(x + 20), 3), 5) - 3) / 2,
    "minmax=-3:600": lambda x: (x + 3) / 603,
    "clip=0: log1p zscore=2.5:1.5": lambda x: (math.log1p(max(x, 0)) - 2.5) / 1.5,
    "scale=0:10 clip=0:1": lambda x: min(max(x / 10, 0), 1),
}


@pytest.mark.parametrize("options", FORMULAS)
def test_floats_are_computed_in_double_and_rounded_once(options):
    exact = [FORMULAS[options](number) for number in [*NUMBERS, 0]]
    assert through(f"float {options} type=float64", [*NUMBERS, ""]) == ("double", exact)
    assert through(f"float {options}", [*NUMBERS, ""]) == ("float", [*map(float32, exact)])


def with_neighbours(numbers):
    ratios = [1, *(1 + sign * 2.0**-power for sign in (1, -1) for power in (52, 44, 38, 33))]
    return [number * ratio for number in numbers for ratio in ratios]


@pytest.mark.parametrize(
    ("options", "formula", "inverse"),
    [
        ("log1p", math.log1p, math.expm1),
        ("log=0", math.log, math.exp),
        ("log1p scale=-1:2", lambda x: (math.log1p(x) + 1) / 3, lambda y: math.expm1(3 * y - 1)),
        ("log1p log1p", lambda x: math.log1p(math.log1p(x)), lambda y: math.expm1(math.expm1(y))),
    ],
)
def test_logarithms_round_as_libm_does_between_two_floats(options, formula, inverse):
    generator = np.random.default_rng(1)
    results = np.float32([*generator.uniform(-3, 6, 300), *10 ** generator.uniform(-20, 0, 100)])
    halfway = (np.float64(results) + np.nextafter(results, np.float32(9))) / 2
    numbers = with_neighbours(inverse(float(result)) for result in halfway)
    numbers = [number for number in numbers if number > -0.6]
    assert through(f"float {options}", numbers)[1] == [float32(formula(x)) for x in numbers]


@pytest.mark.parametrize("nbounds", [3, 64, 65])
def test_bins_of_logarithms_at_their_bounds(nbounds):
    bounds = [math.log1p(1.5**power) for power in range(nbounds)]
    numbers = with_neighbours(1.5**power for power in range(nbounds))
    ids = [bisect_right(bounds, math.log1p(number)) for number in numbers]
    assert through(f"float log1p bins={','.join(map(str, bounds))}", numbers)[1] == ids


@pytest.mark.parametrize("options", ["clip=0:", "clip=:0", "clip=0: log1p", "scale=0:3"])
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_odd_floats_are_the_same_on_every_path(options, kind):
    cells = ["-0", "0", "-0.0", "inf", "-inf", "5e-324", "1e-46", "3e38", "-7", "", "2000"] * 13
    values = through(f"float fill=nan {options} type={kind}", cells)[1]
    assert [math.isnan(value) for value in values] == [not cell for cell in cells]


@pytest.mark.parametrize("modulus", [1, 2, 3, 1000000, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**40])
def test_mod_of_ids_of_32_bits(modulus):
    generator = random.Random(modulus)
    last_multiple = (2**32 - 1) // modulus * modulus
    edges = [at + step for at in (0, modulus, last_multiple, 2**32 - 1) for step in (-1, 0, 1)]
    ids = [i for i in edges if 0 <= i < 2**32] + [generator.getrandbits(32) for _ in range(200)]
    ids += [2**32, 2**64 - 1, *ids[:9]]
    cells = [cell for i in ids for cell in (f"{i:x}", "")]
    expected = [value for i in ids for value in (i % modulus + 9, 4)]
    assert through(f"id hex mod={modulus} offset=9 fill=4", cells)[1] == expected


def test_bins_count_the_bounds_up_to_the_value():
    bounds = [-1, 0.1, 10, 1000, 16777217]
    rule, numbers = f"float bins={','.join(map(str, bounds))}", [*NUMBERS, 16777216]
    ids = [bisect_right(bounds, number) for number in numbers]
    assert through(rule, numbers, "--mod", 2) == ("int64", ids)
    assert through(f"{rule} offset=7 type=int32", numbers) == ("int32", [i + 7 for i in ids])
    assert through("floats split=| log1p bins=1,2", ["0|2|9", ""]) == ("int64[]", [[0, 1, 2], []])


def test_a_float_fill_goes_through_the_transforms():
    assert through("float fill=6 scale=2:10", ["", 4])[1] == [0.5, 0.25]
    assert through("float fill=6 bins=1,5,9", ["", 4])[1] == [2, 1]
    assert through("floats split=| dim=2 fill=6 scale=2:10", [""])[1] == [[0.5, 0.5]]
    assert math.isnan(through("float fill=nan clip=0:1 log1p", [""])[1][0])


def test_int32_takes_whole_results():
    cells = [-5, 16777217, 2**40, "", 3]
    expected = ("int32", [0, 16777217, 2**31 - 1, 0, 3])
    assert through(f"float clip=0:{2**31 - 1} type=int32", cells) == expected
