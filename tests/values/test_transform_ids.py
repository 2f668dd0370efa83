"""Rules for ids, lists, crosses and groups, against plain Python."""

import json
import random
import struct
from itertools import product

import pytest
import xxhash

from program import columns_of, ctrbatch, read_report
from rules import INT64_MAX, convert, csv_of, rules_of, through

# Ids

IDS = [
    0,
    1,
    -1,
    7,
    -7,
    99999999,
    -99999999,
    2**32,
    INT64_MAX,
    2**63,
    -(2**63),
    2**64 - 2,
    2**64 - 1,
]


@pytest.mark.parametrize("modulus", [1, 7, 2**32, 2**62 + 1, INT64_MAX])
def test_mod_is_the_floor_modulo(modulus):
    generator = random.Random(modulus)
    ids = IDS + [generator.getrandbits(generator.randint(1, 64)) for _ in range(300)]
    assert through(f"id mod={modulus}", ids) == ("int64", [i % modulus for i in ids])
    slots = "".join(f"y:1 a:{i} a:3\n" for i in ids)
    lists = columns_of(convert(slots, "--mod", modulus).table)["a"]
    assert lists == ("int64[]", [[i % modulus, 3 % modulus] for i in ids])


def test_hex_ids_are_reduced_into_a_narrow_type():
    ids = [0, 2**31, 2**32 - 1, 2**64 - 1]
    cells = [f"{i:08x}" for i in ids]
    expected = ("int32", [i % 1000 for i in ids])
    assert through("id hex", cells, "--mod", 1000, "--id-type", "int32") == expected


def test_global_mod_spares_qid_show_and_columns_with_their_own():
    table = convert("y,qid,show,a,b\n1,17,17,17,17\n", "--mod", 10, "-c", "b mod=6").table
    assert table.to_pylist() == [{"y": 1, "qid": 17, "show": 17, "a": 7, "b": 5}]


def test_later_options_amend_earlier_ones():
    assert through("id size=5", [17], "-c", "x mod=10") == ("int64", [7])
    assert through("float clip=0:", [-4], "-c", "x scale=-1:1") == ("float", [0.5])
    assert through("float type=float64 bins=1", [2], "--id-type", "int32") == ("int32", [1])
    assert through("float bins=1 type=int32", [2], "-c", "x bins=1,2") == ("int32", [2])


def test_an_id_fill_is_final():
    assert through("id mod=10 offset=100", ["", 23])[1] == [0, 103]
    assert through("id mod=10 offset=100 fill=55", ["", 23, 2**64 - 1])[1] == [55, 103, 105]
    assert through("id hash=xxh3 mod=1 fill=-1 type=int32", ["", "a"])[1] == [-1, 0]
    assert through("ids split=| mod=10", ["", "23|4"], "--fill-empty", 77)[1] == [[77], [3, 4]]


def test_table_sizes_and_automatic_offsets():
    """The fill of b is just past its table, which grows to hold it."""
    rules = ["a mod=10", "b size=5 fill=15", "c float bins=1,2", "a,b,c offset=auto"]
    text = "y,a,b,c,d\n1,13,4,2,9\n0,,,,\n"
    table = convert(text, *rules_of(*rules)).table
    assert table.to_pydict() == {
        "y": [1, 0],
        "a": [3, 0],
        "b": [14, 15],
        "c": [18, 16],
        "d": [9, 0],
    }
    assert json.loads(table.schema.metadata[b"ctrbatch.table_sizes"]) == {"a": 10, "b": 6, "c": 3}
    ctrbatch("in.txt", *rules_of(*rules), "--report", "report.json")
    columns = read_report("report.json")["columns"]
    assert [column["table_size"] for column in columns] == [None, 10, 6, 3, None]
    assert [column.get("offset", 0) for column in columns] == [0, 0, 10, 16, 0]


# Lists


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("pad", ["", "pad"])
def test_weighted_lists_are_cut_and_padded(keep, pad):
    def shaped(values):
        kept = values[:3] if keep == "first" else values[-3:]
        return kept + [0] * (3 - len(kept)) if pad else kept

    lists = [list(range(11, 11 + length)) for length in (0, 1, 5, 3, 0, 4, 2)]
    text = csv_of("|".join(f"{i}:{i / 4}" for i in ids) for ids in lists)
    rule = f"x ids split=| weighted mod=10 type=int32 max-len=3 keep={keep} {pad}"
    columns, size = columns_of(convert(text, "-c", rule).table), "[3]" if pad else "[]"
    assert columns["x"] == (f"int32{size}", [shaped([i % 10 for i in ids]) for ids in lists])
    assert columns["x_weight"] == (f"float{size}", [shaped([i / 4 for i in ids]) for ids in lists])


def test_padding_is_zero_whatever_the_fill_and_the_transforms():
    assert through("ids split=| offset=9 fill=4 max-len=2 pad", ["", 1])[1] == [[4, 0], [10, 0]]
    assert through("floats split=| scale=1:3 max-len=2 pad", ["", 2])[1] == [[0, 0], [0.5, 0]]
    assert through("ids max-len=2", ["", ""])[1] == [[], []]


# Crosses and groups


def cross(*ids):
    return xxhash.xxh3_64_intdigest(b"".join(struct.pack("<Q", i % 2**64) for i in ids))


def test_a_cross_of_lists_has_every_combination():
    rows = [([1, 2], [3, 4, 5], [6, 7]), ([1], [], [2]), ([2**64 - 1], [0], [8, 8])]
    text = "".join(
        "y:1" + "".join(f" {n}:{i}" for n, ids in zip("abc", row, strict=True) for i in ids) + "\n"
        for row in rows
    )
    rules = ["x cross=a,b,c", "z cross=a,b,c mod=1000 offset=9 fill=3 max-len=5 keep=last"]
    columns = columns_of(convert(text, *rules_of(*rules)).table)
    hashes = [[cross(*ids) for ids in product(*row)] for row in rows]
    assert columns["x"] == ("int64[]", [[h & INT64_MAX for h in row] for row in hashes])
    assert columns["z"] == ("int64[]", [[h % 1000 + 9 for h in row][-5:] or [3] for row in hashes])


@pytest.mark.parametrize("hiding", [["-c", "user,age,n skip"], ["--slots", "x"]])
def test_a_cross_takes_the_final_ids_of_hidden_renamed_and_binned_columns(hiding):
    rules = ["u as=user mod=10", "age float bins=18,65", "n type=int32", "x cross=user,age,n"]
    table = convert("y,u,age,n\n1,123,30,-4\n0,,70,5\n", *rules_of(*rules), *hiding).table
    expected = [cross(3, 1, -4) & INT64_MAX, cross(0, 2, 5) & INT64_MAX]
    assert columns_of(table) == {"y": ("float", [1, 0]), "x": ("int64", expected)}


@pytest.mark.parametrize(
    ("option", "name"), [("float32", "float"), ("float64", "double"), ("int32", "int32")]
)
def test_a_group_stands_where_its_first_member_would(option, name):
    rules = rules_of(f"a,c float type={option} group=g", "c clip=:5")
    table = convert("y,a,b,c\n1,1,2,30\n0,,4,3\n", *rules).table
    assert table.column_names == ["y", "g", "b"]
    assert columns_of(table)["g"] == (f"{name}[2]", [[1, 5], [0, 3]])
