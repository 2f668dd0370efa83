"""What the first release wrote still opens, and the same command still gives the same table."""

import json

import pyarrow.parquet as pq
import pytest
import xxhash

from program import ROOT, assert_columns, ctrbatch, read_arrow, read_report

STORED = ROOT / "tests" / "fixtures" / "written-1"
CITIES = ["Zürich", "Osaka", "Portland, Oregon", "", "Osaka"]
COLUMNS = {
    "click": ("float", [1, 0, 0, 1, 0]),
    "request": ("string", ["r-1", "r-2", "r,3", "r-4", "r-5"]),
    "user": ("uint64", [2**64 - 1, 2**53 + 1, 0, 29623, 79131]),
    "site": ("int64", [site % 1000 for site in (0xC805EA60, 0x24BA8C83, 0xFF, 0, 0xFFFFFFFF)]),
    "city": ("int64", [xxhash.xxh3_64_intdigest(c.encode()) % 97 if c else 0 for c in CITIES]),
    "price": ("float", [73.25, 0, 0, 100, 2]),
    "history": ("int64[]", [[4603, 1066, 2631], [], [7], [0, 0], [12]]),
    "scores": ("float[2]", [[0.5, -2], [1, 0.25], [0, 0], [3, 4], [-1.5, 8]]),
}


def read(path):
    return pq.read_table(path) if path.suffix == ".parquet" else read_arrow(path.read_bytes())


@pytest.mark.parametrize("name", ["log.arrow", "log.arrows"])
def test_stored_arrow_is_read(name):
    assert_columns(ctrbatch(STORED / name, "--report=report.json").table, COLUMNS)
    columns = {column["name"]: column for column in read_report("report.json")["columns"]}
    assert columns["click"]["kind"] == "label"
    assert [columns[name]["table_size"] for name in ("site", "city")] == [1000, 97]
    assert_columns(ctrbatch(stdin=(STORED / name).read_bytes()).table, COLUMNS)


@pytest.mark.parametrize("name", ["log.arrow", "log.arrows", "log.parquet"])
def test_the_stored_schema_gives_the_stored_output(name, tmp_path):
    ctrbatch(STORED / "log.csv", "-S", STORED / "log.schema", "-b", 2, "-o", name)
    then, now = read(STORED / name), read(tmp_path / name)
    assert then["user"].to_pylist() == COLUMNS["user"][1]
    assert now.equals(then)
    assert [len(batch) for batch in now.to_batches()] == [len(batch) for batch in then.to_batches()]
    assert then.schema.metadata.items() <= now.schema.metadata.items()


def test_a_manifest_keeps_its_fields():
    stored = json.loads((STORED.parent / "folder-1" / "_manifest.json").read_text())
    ctrbatch(STORED / "log.csv", "--split=train=0.5,test=0.5", "--per-file", "-o", "folder/")
    now = read_report("folder/_manifest.json")
    assert stored.keys() <= now.keys()
    for listing in "columns", "inputs", "outputs":
        assert stored[listing][0].keys() <= now[listing][0].keys()
