"""Files of over 4 GiB, and over 2^32 rows. `make test-large` runs these, on 9 GiB of disk."""

import gzip
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from program import CTRBATCH, read_arrow, read_report

BIG = 2**32


def command(arguments):
    return [CTRBATCH, "-q", *map(str, arguments)]


def output_of(*arguments):
    return subprocess.run(command(arguments), stdout=subprocess.PIPE, check=True).stdout


@contextmanager
def feeding(*arguments):
    with subprocess.Popen(command(arguments), stdin=subprocess.PIPE) as process:
        yield process.stdin
    assert process.returncode == 0


def ids_of(arrow_bytes):
    return read_arrow(arrow_bytes)["a"].combine_chunks().flatten().to_numpy()


# Text: few and long rows are the cheapest bytes. Their odd length puts one across the 4 GiB mark.
LINE_NBYTES = 8191
NLINES = BIG // LINE_NBYTES + 5000


def text_pieces():
    for first in range(0, NLINES, 1000):
        rows = range(first, min(first + 1000, NLINES))
        yield b"".join((b"a:%d t:" % row).ljust(LINE_NBYTES - 1, b"x") + b"\n" for row in rows)


def test_a_plain_file_whole_in_slices_and_into_gzip():
    with open("log", "wb") as log:
        log.writelines(text_pieces())
    ids = ["log", "-F", "slot", "-s", "a"]
    assert np.array_equal(ids_of(output_of(*ids)), np.arange(NLINES))
    start = Path("log").stat().st_size * 199 // 200
    assert start > BIG
    last_slice = np.arange(-(-start // LINE_NBYTES), NLINES)
    assert np.array_equal(ids_of(output_of(*ids, "--slice", "199/200")), last_slice)

    output_of("log", "-F", "slot", "-c", "t text", "-b", 100, "-o", "out.slot.gz")
    with gzip.open("out.slot.gz") as written:
        assert all(written.read(len(piece)) == piece for piece in text_pieces())
        assert not written.read()


@pytest.mark.parametrize("inflater", ["", "zlib"])
def test_one_gzip_member_that_is_over_4_gib_as_stored(inflater, monkeypatch):
    monkeypatch.setenv("CTRBATCH_INFLATE", inflater)
    storer = zlib.compressobj(level=0, wbits=31)
    with feeding("-F", "slot", "-s", "a", "-o", "out.arrow") as pipe:
        pipe.writelines(map(storer.compress, text_pieces()))
        pipe.write(storer.flush())
    assert np.array_equal(ids_of(Path("out.arrow").read_bytes()), np.arange(NLINES))


# Ids: each tells its place, and no dictionary can shrink them.
WIDTH = 16
STEP_NROWS = 2**14
NROWS = BIG // 8 // WIDTH + 3 * STEP_NROWS


def ids_at(first_row, nrows):
    return np.arange(first_row * WIDTH, (first_row + nrows) * WIDTH, dtype=np.int64)


def assert_all_ids(batches):
    nrows = 0
    for batch in batches:
        assert np.array_equal(batch["a"].flatten().to_numpy(), ids_at(nrows, len(batch))), nrows
        nrows += len(batch)
    assert nrows == NROWS


def check_arrow(path):
    assert Path(path).stat().st_size > BIG
    with pa.memory_map(path) as source:
        reader = pa.ipc.open_file(source)
        assert_all_ids(map(reader.get_batch, range(reader.num_record_batches)))


def check_parquet(path):
    assert Path(path).stat().st_size > BIG
    with pq.ParquetFile(path) as reader:
        groups = map(reader.read_row_group, range(reader.num_row_groups))
        assert_all_ids(batch for group in groups for batch in group.to_batches())


def check_npy(path):
    array = np.load(path, mmap_mode="r")
    assert array.shape == (NROWS, WIDTH)
    for row in range(0, NROWS, STEP_NROWS):
        assert np.array_equal(array[row : row + STEP_NROWS].ravel(), ids_at(row, STEP_NROWS)), row


def test_an_arrow_stream_to_an_arrow_file_and_that_to_parquet_and_npy():
    schema = pa.schema([("a", pa.list_(pa.int64(), WIDTH))])
    with feeding("-o", "big.arrow") as pipe, pa.ipc.new_stream(pipe, schema) as writer:
        for row in range(0, NROWS, STEP_NROWS):
            lists = pa.FixedSizeListArray.from_arrays(pa.array(ids_at(row, STEP_NROWS)), WIDTH)
            writer.write_batch(pa.record_batch([lists], schema=schema))
    check_arrow("big.arrow")
    output_of("big.arrow", "--compress", "none", "-o", "big.parquet")
    check_parquet("big.parquet")
    Path("big.parquet").unlink()
    output_of("big.arrow", "-o", "big.npy")
    check_npy("big_sparse.npy")


def test_lines_and_skipped_rows_are_counted_past_32_bits():
    options = ["-F", "csv", "--no-header", "--skip", BIG + 1, "--limit", 3, "-o", "out.csv"]
    options += ["--on-error", "skip-row", "--rejects", "rejects", "--report", "report"]
    piece = b"1\n" * 2**19
    with feeding(*options) as pipe:
        pipe.writelines(piece for _ in range(BIG // 2**19))
        pipe.write(b"2\n3\nx\n4\n5\n")
    assert Path("out.csv").read_text().split() == ["0", "3", "4", "5"]
    assert Path("rejects").read_text().split("\t")[1] == str(BIG + 3)
    report = read_report("report")
    assert (report["rows_read"], report["rows_left_out"]) == (BIG + 5, BIG + 1)


def test_a_limit_and_written_rows_are_counted_past_32_bits():
    table = pa.table({"a": np.zeros(1_000_000, np.int32)})
    with pa.ipc.new_stream("zeros", table.schema) as writer:
        writer.write_table(table, max_chunksize=50_000)
    endless = ["zeros", "--epochs", 0, "-b", 50_000]
    output_of(*endless, "--limit", BIG + 5, "-o", "out.parquet", "--report", "report")
    assert read_report("report")["rows_written"] == BIG + 5
    metadata = pq.read_metadata("out.parquet")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    assert metadata.num_rows == sum(group.num_rows for group in groups) == BIG + 5
