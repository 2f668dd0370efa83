"""The presets, against the preparation that each stands for."""

import math
import random
from pathlib import Path

import numpy as np
import pytest
import xxhash

from logs import CORPUS
from program import assert_same_bytes, columns_of, ctrbatch
from rules import TEXTS, convert, csv_of, float32, rules_of, through

PADDLE_LEAST = [0, -3, *[0] * 11]
PADDLE_SPREAD = [20, 603, 100, 50, 64000, 500, 100, 50, 500, 10, 10, 10, 50]


def criteo_rows():
    generator = random.Random(0)

    def row():
        counts = [generator.randrange(-3, 10 ** generator.randint(1, 9)) for _ in range(13)]
        ids = [f"{generator.getrandbits(32):08x}" for _ in range(26)]
        cells = ["" if generator.random() < 0.2 else str(cell) for cell in counts + ids]
        return [generator.choice("01"), *cells]

    return [["1", *["-3"] * 13, *["ffffffff"] * 26], *(row() for _ in range(100))]


def prepared(preset, row):
    """The dense values and the ids that the preset's project makes of a row."""
    if preset == "paddle-criteo":
        scales = zip(row[1:14], PADDLE_LEAST, PADDLE_SPREAD, strict=True)
        dense = [float32((int(x) - least) / spread) if x else 0 for x, least, spread in scales]
        keys = (f"{column}{row[column]}".encode() for column in range(14, 40))
        return dense, [xxhash.xxh32_intdigest(key) % 1000001 for key in keys]
    counts, ids = [int(x or 0) for x in row[1:14]], [int(x or "0", 16) for x in row[14:]]
    if preset == "dlrm-criteo":
        return [max(x, 0) for x in counts], ids
    return [float32(math.log(max(x, -2) + 3)) for x in counts], ids


@pytest.fixture(params=["paddle-criteo", "torchrec-criteo", "dlrm-criteo"])
def preset(request):
    Path("day").write_text("".join("\t".join(row) + "\n" for row in criteo_rows()))
    return request.param


def test_presets_to_npy_and_raw(preset):
    rows = criteo_rows()
    dense, ids = map(list, zip(*(prepared(preset, row) for row in rows), strict=True))
    expected = {"labels": [[int(row[0])] for row in rows], "dense": dense, "sparse": ids}
    ctrbatch("day", "--preset", preset, "-t", "npy", "-o", "out")
    dense_type = "<i4" if preset == "dlrm-criteo" else "<f4"
    layout = [("labels", "<i4", (1,)), ("dense", dense_type, (13,)), ("sparse", "<u4", (26,))]
    raw = np.frombuffer(ctrbatch("day", "--preset", preset, "-t", "raw").stdout, layout)
    for part, values in expected.items():
        assert np.load(f"out_{part}.npy").tolist() == values, part
        assert raw[part].tolist() == values, part


def test_presets_to_libsvm(preset):
    size = 1000001 if preset == "paddle-criteo" else 1000
    run = ctrbatch("day", "--preset", preset, "--mod", 1000, "-t", "libsvm")
    first_dense, first_id = (26 * size, 0) if preset == "paddle-criteo" else (0, 13)
    read = int if preset == "dlrm-criteo" else float32
    for line, row in zip(run.stdout.decode().splitlines(), criteo_rows(), strict=True):
        dense, ids = prepared(preset, row)
        expected = [(first_dense + i, x) for i, x in enumerate(dense) if x]
        expected += [(first_id + i * size + x % size, 1) for i, x in enumerate(ids)]
        label, *pairs = (word.split(":") for word in line.split())
        assert label == row[:1]
        assert [(int(i), read(x)) for i, x in pairs if x != "0"] == sorted(expected)


@pytest.mark.parametrize("preset", ["paddle-criteo"], indirect=True)
def test_the_paddle_preset_as_a_pipe_command(preset):
    run = ctrbatch("--preset", preset, "-t", "multislot", "-q", stdin=Path("day").read_bytes())
    assert not run.stderr
    for line, row in zip(run.stdout.decode().splitlines(), criteo_rows(), strict=True):
        dense, ids = prepared(preset, row)
        words = line.split()
        assert words[:55] == ["1", row[0], *(w for i in ids for w in ("1", str(i))), "13"]
        assert [*map(float32, words[55:])] == dense


def test_presets_without_labels_and_as_printed(preset):
    labelled = ctrbatch("day", "--preset", preset)
    ctrbatch("schema", "--preset", preset, "-o", "preset.schema")
    assert_same_bytes(ctrbatch("day", "-S", "preset.schema").stdout, labelled.stdout)
    Path("unlabelled").write_text("".join("\t".join(row[1:]) + "\n" for row in criteo_rows()))
    table = ctrbatch("unlabelled", "--preset", preset, "--no-label").table
    assert table.equals(labelled.table.drop_columns("label"))


@pytest.mark.skipif(not CORPUS, reason="needs CORPUS")
def test_python2_reproduces_the_sample_that_paddlerec_ships():
    paths = {log.path.name: log.path for log in CORPUS}
    rules = ["--preset", "paddle-criteo", "-c", "C* hash=python2"]
    rows = ctrbatch(paths["criteo_raw_100.tsv"], *rules).table.to_pylist()[:80]
    lines = paths["criteo_slot_feasign_80.txt"].read_text().splitlines()
    for row, line in zip(rows, lines, strict=True):
        values = [word.split(":")[1] for word in line.split()]
        assert row["label"] == int(values[0])
        assert row["dense_feature"] == [*map(float32, values[1:14])]
        assert [row[f"C{i}"] for i in range(1, 27)] == [*map(int, values[14:])]


@pytest.mark.parametrize("prefix", ["", "p", "p" * 16, "p" * 17, "p" * 128, "p" * 200])
def test_hashed_cells_and_tokens_with_any_prefix(prefix):
    options = f"hash=xxh32 type=uint32 fill=3 {f'prefix={prefix}' if prefix else ''}"
    ids = [xxhash.xxh32_intdigest((prefix + text).encode()) for text in TEXTS]
    cells = [cell for text in TEXTS for cell in (text, "", f" {text}", f"{text} ", " ")]
    assert through(f"id {options}", cells)[1] == [n for i in ids for n in (i, 3, i, i, 3)]

    lines = "".join(f"click:1 one:{text} many:{text} many:{text}\n" for text in TEXTS)
    columns = columns_of(
        convert(lines, *rules_of(f"one id {options}", f"many ids {options}")).table
    )
    assert (columns["one"][1], columns["many"][1]) == (ids, [[i, i] for i in ids])


@pytest.mark.parametrize("form", ["csv", "slot"])
def test_text_keys_of_any_length_on_every_path(form):
    texts = [text for text in TEXTS for _ in range(2)]
    cells = [cell for text in TEXTS for cell in (text, "", f" {text}")]
    lines = csv_of(cells) if form == "csv" else "".join(f"y:1 x:{text}\n" for text in texts)
    rule = "x id vocab keys=text order=first-seen"
    ctrbatch("fit", "-F", form, "--label", "y", "-c", rule, "-o", "fitted", stdin=lines.encode())
    ids = range(2, len(TEXTS) + 2)
    expected = [n for i in ids for n in ((i, 0, i) if form == "csv" else (i, i))]
    assert convert(lines, "--fitted", "fitted").table["x"].to_pylist() == expected
