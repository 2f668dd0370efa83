"""The limits that take gigabytes to pass. Each must end in its own message, and leave no file.

They need up to 13 GiB of memory.
"""

import os
import subprocess
from pathlib import Path

from program import CTRBATCH

GIB = 2**30


def refusal(*arguments, status, memory):
    before = sorted(Path().iterdir())
    run = subprocess.run(
        ["prlimit", f"--as={memory}", CTRBATCH, "log", "-q", "-j", "2", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert run.returncode == status, run.stderr
    assert sorted(Path().iterdir()) == before
    return run.stderr


def test_an_arrow_footer_of_2_gib():
    Path("log").write_text("y\n" + "1\n" * 100_000)
    Path("out.arrow").symlink_to(os.devnull)
    message = refusal("--epochs", 0, "-b", 1, "-o", "out.arrow", status=2, memory=6 * GIB)
    assert "too many batches for the footer" in message


def test_a_parquet_footer_of_2_gib():
    names = [f"{column:04000}x" for column in range(10_000)]
    Path("log").write_text(",".join(names) + "\n" + (",".join("1" * len(names)) + "\n") * 4000)
    message = refusal("--epochs", 100, "-b", 100, "-o", "out.parquet", status=2, memory=8 * GIB)
    assert "the footer of this Parquet file would exceed 2 GiB" in message


def test_a_row_of_2_gib_in_tfrecord():
    Path("log").write_text(" ".join(f"{slot}:{i}" for slot in "ab" for i in range(2048)) + "\n")
    crosses = [word for i in range(60) for word in ("-c", f"x{i} ids cross=a,b")]
    message = refusal("-F", "slot", *crosses, "-o", "out.tfrecord", status=1, memory=12 * GIB)
    assert "exceeds the 2 GiB of a tf.train.Example" in message


def test_a_cell_of_over_a_gib_and_a_half_in_parquet():
    count = 210_000_000
    with open("log", "w") as log:
        log.write("1 1\n" * 200 + str(count))
        log.writelines(f" {id}" for id in range(1_000_000))  # too many for a dictionary
        log.writelines(" 1" * 1_000_000 for _ in range(count // 1_000_000 - 1))
    Path("schema").write_text("@format multislot\n0 ids\n")
    options = ["-S", "schema", "--max-line", "1G", "-o", "out.parquet"]
    message = refusal(*options, status=1, memory=24 * GIB)
    assert "column 0 has a row too large for a Parquet page" in message
