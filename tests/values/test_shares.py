"""The report's shares, against counts of the rows as they were made."""

import random
from pathlib import Path

import pyarrow as pa
import pytest

from program import ctrbatch, instruction_sets, read_report

NROWS = 1500
COMMANDS = [["check"], ["convert"]]


def shares(key, *arguments):
    """Every command, instruction set and way to cut the work must agree."""
    found = []
    for command in COMMANDS:
        for isa in instruction_sets():
            for cutting in (["-j1"], ["-j3", "--block-size", "4K", "-b", 7]):
                Path("report.json").unlink(missing_ok=True)
                options = [*arguments, *cutting, "--report", "report.json"]
                run = ctrbatch(*command, *options, status=None, CTRBATCH_ISA=isa)
                assert Path("report.json").exists(), run.stderr
                found.append({c["name"]: c[key] for c in read_report("report.json")["columns"]})
    assert all(other == found[0] for other in found)
    return found[0]


def share(flags):
    flags = list(flags)
    return pytest.approx(sum(flags) / len(flags), abs=1e-14)


def rules_of(*rules):
    return [word for rule in rules for word in ("-c", rule)]


# Each has values that equal its fill, and ways to be absent.
CELLS = {
    "number": ("float", ["0", "7", "1.5"], ["", "NA", " "]),
    "logged": ("float fill=3 log1p", ["3", "70000"], [""]),
    "whole": ("id type=int32 fill=5", ["5", "0", "123456789"], ["", "null"]),
    "hexed": ("id hex mod=10", ["0", "deadbeef"], [""]),
    "hashed": ("id hash=xxh3 hash-empty", ["a", "NA", " b"], ["", " "]),
    "words": ("text", ["a", '"b,c"'], [""]),
    "listed": ("ids split=|", ["0", "1|2"], [""]),
    "filled": ("ids split=| fill=0", ["0", "1|2"], [""]),
    "padded": ("ids split=| max-len=2 pad", ["0", "0|0", "1|2|3"], [""]),
    "fixed": ("floats split=| dim=2", ["0|0", "1|2"], [""]),
}
CSV_OPTIONS = ["-F", "csv", "--header", "--label", "y"]
CSV_OPTIONS += rules_of(*(f"{name} {rule}" for name, (rule, _, _) in CELLS.items()), "last id")


def write_csv(bad_share=0.0):
    """Returns the good rows. A bad one fails in its last cell, when the others have been taken."""
    generator = random.Random(1)
    lines, rows = [",".join(["y", *CELLS, "last"])], []
    for _ in range(NROWS):
        is_bad = generator.random() < bad_share
        row = {
            name: generator.choice(absent if is_bad or generator.random() < 0.3 else given)
            for name, (_, given, absent) in CELLS.items()
        }
        if generator.random() < 0.9:  # quotes keep a row from the vector parsers
            row["words"] = row["words"].replace('"b,c"', "b")
        lines.append(",".join(["1", *row.values(), "x" if is_bad else "1"]))
        rows += [] if is_bad else [row]
    Path("in.csv").write_text("\n".join(lines) + "\n")
    return rows


def missing_in(rows):
    missing = {name: share(row[name] in CELLS[name][2] for row in rows) for name in CELLS}
    return {"y": 0, **missing, "last": 0}


def test_a_fill_is_told_from_a_value_that_equals_it():
    rows = write_csv()
    assert shares("missing_share", "in.csv", *CSV_OPTIONS) == missing_in(rows)


def test_rejected_rows_leave_no_mark():
    rows = write_csv(bad_share=0.02)
    options = [*CSV_OPTIONS, "--on-error", "skip-row"]
    assert shares("missing_share", "in.csv", *options) == missing_in(rows)


def test_only_the_batched_rows_count():
    rows = write_csv()
    options = [*CSV_OPTIONS, "--skip", 45, "--limit", 1001]
    assert shares("missing_share", "in.csv", *options) == missing_in(rows[45:1046])


def test_slots_with_their_weights_and_what_is_made_of_them():
    generator = random.Random(2)
    tokens = {"a": "a:0", "b": "b:0", "h": "h:x", "w": "w:1:2", "f": "f:0"}
    rows = [[name for name in tokens if generator.random() < 0.6] for _ in range(NROWS)]
    lines = [" ".join(["click:1", *map(tokens.get, row)]) for row in rows]
    for at in range(NROWS, 0, -50):
        lines.insert(at, "click:1 must:x")
    Path("in.txt").write_text("".join(f"{line} must:1\n" for line in lines))
    rules = ["a id", "b ids", "h id hash=xxh3", "w ids weighted max-len=2 pad", "must id"]
    rules += ["f float group=dense", "pair ids cross=a,b"]
    options = ["-F", "slot", "--on-error", "skip-row", *rules_of(*rules)]
    missing = {name: share(name not in row for row in rows) for name in "abhw"}
    derived = {"w_weight": missing["w"], "dense": None, "pair": None}
    expected = {"click": 0, "must": 0, **missing, **derived}
    assert shares("missing_share", "in.txt", *options) == expected


def test_nulls_of_arrow():
    table = pa.table(
        {
            "whole": [0, None, 3, 4] * 50,
            "real": [None, 0.0, None, float("nan")] * 50,
            "words": ["", None, None, "a"] * 50,
            "listed": [[], None, [0], [1]] * 50,
            "full": [0] * 200,
        }
    )
    with pa.ipc.new_stream("in.arrows", table.schema) as writer:
        writer.write_table(table, max_chunksize=45)
    expected = {"whole": 0.25, "real": 0.5, "words": 0.75, "listed": 0.5, "full": 0}
    assert shares("missing_share", "in.arrows", "--no-label") == expected


def test_no_rows_and_no_vocabulary_have_no_share():
    write_csv()
    assert set(shares("missing_share", "in.csv", *CSV_OPTIONS, "--skip", NROWS).values()) == {None}
    assert set(shares("unknown_share", "in.csv", *CSV_OPTIONS).values()) == {None}


@pytest.mark.parametrize("options", ["vocab", "vocab keys=text", "vocab offset=50 fill=51"])
def test_unknown_ids_among_the_values_that_were_given(options):
    generator = random.Random(3)
    rows = [generator.choices("123456", k=generator.randrange(4)) for _ in range(NROWS)]
    lines = [f"1,{''.join(row[:1])},{'|'.join(row)},{'|'.join(row)}\n" for row in rows]
    Path("in.csv").write_text("y,one,many,padded\n" + "".join(lines))
    Path("seen.csv").write_text("y,one,many,padded\n1,1,1|2,1\n1,2,3,1\n")
    rules = [f"one id {options}", f"many ids split=| {options}"]
    rules += [f"padded ids split=| {options} max-len=2 pad"]
    ctrbatch("fit", "seen.csv", "--label", "y", *rules_of(*rules), "-o", "fitted")
    assert shares("unknown_share", "in.csv", "--fitted", "fitted") == {
        "y": None,
        "one": share(value > "2" for row in rows for value in row[:1]),
        "many": share(value > "3" for row in rows for value in row),
        "padded": share(value > "1" for row in rows for value in row[:2]),
    }
