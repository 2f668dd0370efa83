"""samples/opencl_score.c on a real OpenCL implementation, against scores computed here."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from logs import each_log
from program import CTRBATCH, ROOT

BUILD = Path(CTRBATCH).parent
WEIGHTS = (np.sin(np.arange(1 << 18)) / 4).astype(np.float32)


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "OpenCL"], text=True)
    subprocess.check_call(
        [
            *("cc", "-O2", "-Wall", "-Wextra", "-Werror", ROOT / "samples" / "opencl_score.c"),
            *(f"-I{ROOT / 'src'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lctrbatch", "-lm"),
            *(*flags.split(), "-o", folder / "score"),
        ]
    )

    def run(*arguments):
        return subprocess.run(
            [folder / "score", *map(str, arguments)],
            env=os.environ | {"POCL_CACHE_DIR": str(folder)},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return run


def weight(column, key):
    return float(WEIGHTS[(key ^ column << 48) * 0x9E3779B97F4A7C15 % 2**64 >> 46])


def expected_scores(table):
    sums = np.zeros(table.num_rows) + WEIGHTS[0]
    for column, field in enumerate(table.schema):
        kind = field.metadata[b"ctrbatch.kind"]
        if kind in (b"label", b"text") or b"ctrbatch.role" in field.metadata:
            continue
        for row, cell in enumerate(table[column].to_pylist()):
            for place, x in enumerate(cell if pa.types.is_nested(field.type) else [cell]):
                if kind.startswith(b"id"):
                    sums[row] += weight(column, x)
                elif np.isfinite(x):
                    sums[row] += weight(column, place) * x / (1 + abs(x))
    return 1 / (1 + np.exp(-sums))


@each_log("csv", "criteo", "slot")
def test_scores_equal_the_cpus(score, log):
    table = log.run().table
    done = score(log.path, *log.options, "-b", max(table.num_rows // 20, 1))
    if table.schema[0].metadata[b"ctrbatch.kind"] != b"label":
        assert (done.returncode, done.stderr) == (2, "the input has no label\n")
        return
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines()[-1] == "0 scores differ from the CPU's"
    np.testing.assert_allclose(
        np.array(done.stdout.split(), float), expected_scores(table), atol=1e-5
    )


def test_bad_input_comes_through_the_channel(score):
    Path("log").write_text("click:0 a:1\n" * 50 + "click:1 a:oops\n")
    done = score("log", "-c", "a ids", "-b", 2)
    assert (done.returncode, "log:51:" in done.stderr) == (1, True)


def test_ctrbatch_does_not_link_opencl():
    for built in (CTRBATCH, BUILD / "libctrbatch.so"):
        needed = subprocess.check_output(["readelf", "-d", built], text=True)
        assert "libc.so" in needed
        assert "OpenCL" not in needed
