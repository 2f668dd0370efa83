"""minmax and zscore: the fitted constants, and the values under them."""

import math
import random
import re
from pathlib import Path

import pytest

from fitted import assert_same_folder, converted, fit, fitted_column, rules, write_csv
from program import ctrbatch
from reference import fitting


def constants(step):
    (pair,) = re.findall(rf"{step}=(\S+):(\S+)", Path("fitted/schema").read_text())
    return tuple(map(float, pair))


def spread(count, make):
    generator = random.Random(count)
    return [make(generator) for _ in range(count)]


SAMPLES = {
    "ordinary": spread(1000, lambda r: r.gauss(5, 20)),
    "counts": spread(1000, lambda r: float(int(2 ** r.uniform(0, 28)) - 3)),
    "far from zero": spread(1000, lambda r: 1e15 + r.randrange(8)),
    "cancelling": [1e100, 1.0, -1e100, 3.0] * 50,
    "many magnitudes": spread(1000, lambda r: r.uniform(-1, 1) * 10.0 ** r.randint(-100, 100)),
    "squares overflow": [1e200, -3e200, 2e200],
    "squares underflow": [1e-200, -3e-200, 2e-200],
}
each_sample = pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)


@each_sample
def test_minmax(values):
    actual = fitted_column("float type=float64 minmax", values)
    low, high = fitting.extremes(values)
    assert constants("minmax") == (low, high)
    assert actual == [(value - low) / (high - low) for value in values]


@each_sample
def test_zscore(values):
    actual = fitted_column("float type=float64 zscore", values)
    mean, deviation = constants("zscore")
    for constant, wanted in zip((mean, deviation), fitting.mean_and_deviation(values), strict=True):
        assert abs(constant - wanted) <= math.ulp(wanted)
    assert actual == [(value - mean) / deviation for value in values]


@pytest.mark.parametrize(
    ("rule", "values", "expected"),
    [
        ("minmax", [2, None, 4], [0.5, 0, 1]),
        ("fill=6 minmax", [2, None, 4], [0, 1, 0.5]),
        ("clip=0:8 minmax", [-5, 2, 100], [0, 0.25, 1]),
        ("minmax clip=:0.5", [0, 1, 4], [0, 0.25, 0.5]),
        ("minmax bins=0.25,0.75", [10, 15, 20], [0, 1, 2]),
        ("zscore", [None, 4], [-1, 1]),
        ("minmax", [7, 7], [0, 0]),
        ("zscore", [0.1] * 7, [0] * 7),
        ("minmax=2:6", [3, 10], [0.25, 2]),
        ("zscore=2:4", [3, -6], [0.25, -2]),
    ],
)
def test_a_fitted_step_among_the_others(rule, values, expected):
    assert fitted_column(f"float {rule}", values) == expected


@pytest.mark.parametrize("step", ["minmax", "zscore"])
def test_a_constant_column_divides_by_1(step):
    assert fitted_column(f"float {step}", [7, 7], [7, 10]) == [0, 3]


def test_later_values_are_not_clipped_to_the_fitted_range():
    assert fitted_column("float minmax", [2, 4], [0, 8]) == [-1, 3]


def test_the_fit_sees_the_steps_before_it_in_double():
    values = SAMPLES["counts"]
    fit(write_csv(x=values), "-c", "x float clip=0: log1p minmax")
    assert constants("minmax") == fitting.extremes([math.log1p(max(0, v)) for v in values])


@pytest.mark.parametrize(("step", "expected"), [("minmax", (1, 5)), ("zscore", (3, 2))])
def test_nan_and_infinity_are_left_out(step, expected):
    fit(write_csv(x=[1, b"nan", b"inf", None, b"-inf", 5]), "-c", f"x float fill=nan {step}")
    assert constants(step) == expected
    assert math.isnan(converted(write_csv(x=[None, 1]))["x"][0].as_py())


def test_a_list_has_one_scale_and_its_padding_does_not_count():
    actual = fitted_column("floats split=| minmax max-len=3 pad", [[2, 4], [6, 10, 3], []])
    assert actual == [[0, 0.25, 0], [0.5, 1, 0.125], [0, 0, 0]]


def test_each_member_of_a_group_has_its_own_scale():
    fit(write_csv(a=[1, 2, 3], b=[50, 10, 20]), "-c", "a,b float minmax group=dense")
    assert converted("log")["dense"].to_pylist() == [[0, 1], [0.5, 0], [1, 0.25]]


def test_the_fitted_schema_alone_gives_the_same_values():
    write_csv(a=SAMPLES["ordinary"], b=SAMPLES["counts"])
    fit("log", *rules("a zscore", "b float clip=0: log1p minmax"))
    assert ctrbatch("log", "-S", "fitted/schema").table.equals(converted("log"))


@each_sample
def test_sums_are_the_same_for_any_threads_slices_and_order(values):
    rule = ["-c", "x float type=float64 zscore"]
    fit(write_csv(x=values), *rule, "-j", 1)
    fit("log", *rule, "-j", 4, "--block-size", 3, folder="threads")
    fit(write_csv(x=sorted(values)), *rule, folder="sorted")
    first = fit(write_csv(x=values[:2]), *rule, folder="first")
    second = fit(write_csv(x=values[2:]), *rule, folder="second")
    fit("--merge", first, second, folder="merged")
    for folder in ["threads", "sorted", "merged"]:
        assert_same_folder(folder, "fitted")
