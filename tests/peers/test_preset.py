"""The torchrec-criteo preset and a first-seen vocabulary against TorchRec's own functions."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES
from torchrec.datasets.criteo import BinaryCriteoUtils

import reference
from program import ctrbatch

PARTS = ("dense", "sparse", "labels")


def write_day(path):
    """The least count is -1, where TorchRec's ln(x - min + 2) is the preset's ln(x + 3)."""
    generator = random.Random(1)
    rows = [[1, *[-1] * 13, *["ffffffff", "80000000"] * 13]]
    for _ in range(3000):
        counts = [generator.randrange(-1, 10 ** generator.randint(1, 7)) for _ in range(13)]
        ids = [f"{generator.getrandbits(32):08x}" for _ in range(26)]
        cells = ["" if generator.random() < 0.2 else cell for cell in counts + ids]
        rows.append([generator.randint(0, 1), *cells])
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def test_same_arrays_as_tsv_to_npys():
    # A relative path, since TorchRec takes any with "test" in it for a file without labels.
    day = Path("day_0")
    write_day(day)
    ctrbatch(day, "--preset", "torchrec-criteo", "-t", "npy", "-o", "ours")
    BinaryCriteoUtils.tsv_to_npys(str(day), *(f"theirs_{part}.npy" for part in PARTS))
    for part in PARTS:
        ours, theirs = np.load(f"ours_{part}.npy"), np.load(f"theirs_{part}.npy")
        assert (part, ours.dtype, ours.shape) == (part, theirs.dtype, theirs.shape)
        if part == "dense":
            # TorchRec takes the logarithm in NumPy's float32, which is not correctly rounded.
            np.testing.assert_array_max_ulp(ours, theirs, 2)
        else:
            np.testing.assert_array_equal(ours, theirs)


def criteo_days():
    """The real files, where CORPUS has them."""
    corpus = Path(os.environ.get("CORPUS") or "nowhere")
    names = ["criteo_kaggle.tsv", "criteo_1tb_day0.tsv.gz", "criteo_raw_100.tsv"]
    paths = [path for name in names for path in corpus.rglob(name)] or [SAMPLES / "criteo.tsv"]
    days = [Path(f"day_{index}") for index in range(len(paths))]
    for day, path in zip(days, paths, strict=True):
        day.write_text(reference.text_of(path.read_bytes()))
    return days


@pytest.mark.parametrize("threshold", [1, 3])
def test_a_first_seen_vocabulary_is_sparse_to_contiguous(threshold):
    days = criteo_days()
    for day in days:
        BinaryCriteoUtils.tsv_to_npys(str(day), *(f"{day}_{part}.npy" for part in PARTS))
    BinaryCriteoUtils.sparse_to_contiguous([f"{day}_sparse.npy" for day in days], ".", threshold)

    rule = f"C* vocab order=first-seen min-count={threshold}"
    ctrbatch("fit", *days, "--preset", "torchrec-criteo", "-c", rule, "-o", "fitted/")
    for day in days:
        ctrbatch(day, "--fitted", "fitted/", "-t", "npy", "-o", f"ours_{day}")
        ours, theirs = np.load(f"ours_{day}_sparse.npy"), np.load(f"{day}_sparse_contig_freq.npy")
        assert ours.dtype == theirs.dtype
        np.testing.assert_array_equal(ours, theirs)
