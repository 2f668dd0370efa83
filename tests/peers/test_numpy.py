"""Transforms of Criteo's counts equal NumPy's in double, within one unit of float32."""

import gzip

import numpy as np
import pytest

from logs import each_log
from program import ctrbatch, instruction_sets

DENSE = [f"I{number}" for number in range(1, 14)]
BOUNDS = [0, 1, 2.5, 10, 1000]


def log1p(counts):
    return np.log1p(np.maximum(counts, 0))


FORMULAS = {
    "clip=1:100": lambda x: np.clip(x, 1, 100),
    "clip=0: log1p": log1p,
    "clip=-2: log=3": lambda x: np.log(np.maximum(x, -2) + 3),
    "scale=-3:600": lambda x: (x + 3) / 603,
    "clip=0: log1p scale=0:7": lambda x: log1p(x) / 7,
}


def read_counts(path, fill):
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()
    rows = [line.split("\t")[1:14] for line in lines if line]
    return np.array([[float(cell) if cell else fill for cell in row] for row in rows])


def converted(log, *arguments):
    for isa in instruction_sets():
        table = ctrbatch(log.path, *arguments, CTRBATCH_ISA=isa).table
        yield np.column_stack([table[name].to_numpy() for name in DENSE])


def assert_within_one_unit(log, expected, *arguments):
    for ours in converted(log, *arguments):
        assert (ours.dtype, ours.shape) == (np.float32, expected.shape)
        np.testing.assert_array_max_ulp(ours, expected.astype(np.float32), 1)


@each_log("criteo")
@pytest.mark.parametrize("options", FORMULAS)
def test_formulas(log, options):
    expected = FORMULAS[options](read_counts(log.path, fill=2))
    assert_within_one_unit(log, expected, "-c", f"I* fill=2 {options}")


@each_log("criteo")
def test_bins(log):
    expected = np.digitize(read_counts(log.path, fill=0), BOUNDS)
    for ours in converted(log, "-c", f"I* bins={','.join(map(str, BOUNDS))}"):
        np.testing.assert_array_equal(ours, expected)


def minmax(values):
    spread = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(spread, spread, 1)


def zscore(values):
    deviation = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviation, deviation, 1)


FITTED = {
    "minmax": minmax,
    "zscore": zscore,
    "clip=0: log1p minmax": lambda x: minmax(log1p(x)),
    "clip=0: log1p zscore": lambda x: zscore(log1p(x)),
}


@each_log("criteo")
@pytest.mark.parametrize("options", FITTED)
def test_fitted_scales(log, options):
    """The deviation is the population's, and fills count as values."""
    ctrbatch("fit", log.path, "-c", f"I* fill=2 {options}", "-o", "fitted")
    expected = FITTED[options](read_counts(log.path, fill=2))
    assert_within_one_unit(log, expected, "--fitted", "fitted")
