"""Many rules at once."""

import random

import pyarrow as pa
import pytest
import xxhash

from program import assert_same_bytes, ctrbatch
from rules import TEXTS, convert, csv_of, rules_of

ALL_RULES = rules_of(
    "n float fill=2 clip=0: log1p group=dense",
    "r float scale=-1:7 group=dense",
    "binned float from=n log=9 bins=2,3,5 offset=auto type=int32",
    "u id as=user mod=1000 offset=auto fill=1",
    "small id type=int64 size=50",
    'word id hash=murmur3 seed=42 prefix="w #=" hash-empty mod=97',
    "tags ids split=| mod=13 max-len=3 keep=last",
    "padded ids from=tags split=| max-len=2 pad",
    "x cross=user,tags,word mod=1009 offset=auto",
    "word skip",
)


def mixed_rows():
    generator = random.Random(0)

    def row():
        tags = [generator.randrange(99) for _ in range(generator.randrange(6))]
        cells = [
            generator.randrange(-5, 10 ** generator.randint(1, 10)),
            generator.randrange(-99, 99) / 8,
            generator.randrange(-(10**5), 10 ** generator.randint(1, 18)),
            generator.randrange(50),
            generator.choice(TEXTS[:9]),
        ]
        return [1, *(None if generator.random() < 0.1 else cell for cell in cells), tags]

    names = ["y", "n", "r", "u", "small", "word", "tags"]
    return [dict(zip(names, row(), strict=True)) for _ in range(2000)]


def mixed_csv():
    def spell(cell):
        return "|".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else cell

    rows = mixed_rows()
    lines = [rows[0], *([str(spell(cell)) for cell in row.values()] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def test_threads_and_blocks_do_not_change_the_bytes():
    expected = convert(mixed_csv(), *ALL_RULES).stdout
    for threads, block_size in [(1, 1), (3, 7), (2, 33), (4, 1000)]:
        run = ctrbatch("in.txt", *ALL_RULES, "-j", threads, "--block-size", block_size)
        assert_same_bytes(run.stdout, expected, f"-j {threads} --block-size {block_size}")


@pytest.mark.parametrize("more", [[], ["--mod", 11], ["--id-type", "uint32", "--fill-empty", 5]])
def test_a_printed_schema_gives_the_same_bytes(more):
    expected = convert(mixed_csv(), *ALL_RULES, *more).stdout
    ctrbatch("schema", "in.txt", *ALL_RULES, *more, "-o", "printed.schema")
    assert_same_bytes(ctrbatch("in.txt", "-S", "printed.schema").stdout, expected)


def test_arrow_input_is_transformed_as_text_is():
    expected = convert(mixed_csv(), *ALL_RULES).table
    stored = pa.Table.from_pylist(mixed_rows())
    with pa.ipc.new_file("in.arrow", stored.schema) as writer:
        writer.write_table(stored, max_chunksize=300)
    assert ctrbatch("in.arrow", *ALL_RULES).table.equals(expected)


def test_our_own_arrow_is_not_transformed_twice():
    first = convert(mixed_csv(), *ALL_RULES)
    assert ctrbatch(stdin=first.stdout).table.equals(first.table)


def test_arrow_input_without_nulls_is_reduced_and_checked():
    stored = convert(csv_of([5, -17, 12])).stdout
    assert ctrbatch("--mod", 10, stdin=stored).table["x"].to_pylist() == [5, 3, 2]
    assert "-17" in ctrbatch("-c", "x size=20", stdin=stored, status=1).stderr
    hashes = ctrbatch("-c", "x hash=xxh32", stdin=stored).table["x"].to_pylist()
    assert hashes == [xxhash.xxh32_intdigest(text) for text in (b"5", b"-17", b"12")]
