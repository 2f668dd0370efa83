"""Transforms, hashes, crosses, groups and presets, against plain Python in double."""

import json
import math
import random
import struct
from bisect import bisect_right
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import xxhash
from sklearn.utils import murmurhash3_32

from logs import CORPUS
from program import ROOT, assert_same_bytes, columns_of, ctrbatch, instruction_sets, read_report

INT64_MAX = 2**63 - 1


def rules_of(*rules):
    return [word for rule in rules for word in ("-c", rule)]


def convert(text, *arguments, status=0):
    """Every instruction set must agree, in errors too. CSV if the text begins with `y,`."""
    Path("in.txt").write_text(text)
    form = ["-F", "csv", "--header"] if text.startswith("y,") else ["-F", "slot"]
    first, *others = (
        ctrbatch("in.txt", "-q", *form, *arguments, status=status, CTRBATCH_ISA=isa)
        for isa in instruction_sets()
    )
    for other in others:
        assert_same_bytes(other.stdout, first.stdout)
        assert other.stderr == first.stderr
    return first


def csv_of(cells):
    return "y,x\n" + "".join(f"1,{cell}\n" for cell in cells)


def through(rule, cells, *arguments):
    """The type and the values that these cells come out with."""
    return columns_of(convert(csv_of(cells), "-c", f"x {rule}", *arguments).table)["x"]


def float32(number):
    return float(np.float32(number))


# Floats

# Both ends of the table of small logarithms, and numbers that float32 or 8 digits do not hold.
NUMBERS = [*range(-12, 1030), 0.1, -0.5, 2.5, 16777217, 99999999, 123456789012, 1e-30, 1e30]
FORMULAS = {
    "clip=-1.5:100": lambda x: min(max(x, -1.5), 100),
    "clip=:7": lambda x: min(x, 7),
    "clip=0: log1p": lambda x: math.log1p(max(x, 0)),
    "log=13": lambda x: math.log(x + 13),
    "scale=-3:600": lambda x: (x + 3) / 603,
    "log=20 clip=3:5 scale=3:5": lambda x: (min(max(math.log(x + 20), 3), 5) - 3) / 2,
    "minmax=-3:600": lambda x: (x + 3) / 603,
    "clip=0: log1p zscore=2.5:1.5": lambda x: (math.log1p(max(x, 0)) - 2.5) / 1.5,
    "scale=0:10 clip=0:1": lambda x: min(max(x / 10, 0), 1),
}


@pytest.mark.parametrize("options", FORMULAS)
def test_floats_are_computed_in_double_and_rounded_once(options):
    exact = [FORMULAS[options](number) for number in [*NUMBERS, 0]]
    assert through(f"float {options} type=float64", [*NUMBERS, ""]) == ("double", exact)
    assert through(f"float {options}", [*NUMBERS, ""]) == ("float", [*map(float32, exact)])


def with_neighbours(numbers):
    ratios = [1, *(1 + sign * 2.0**-power for sign in (1, -1) for power in (52, 44, 38, 33))]
    return [number * ratio for number in numbers for ratio in ratios]


@pytest.mark.parametrize(
    ("options", "formula", "inverse"),
    [
        ("log1p", math.log1p, math.expm1),
        ("log=0", math.log, math.exp),
        ("log1p scale=-1:2", lambda x: (math.log1p(x) + 1) / 3, lambda y: math.expm1(3 * y - 1)),
        ("log1p log1p", lambda x: math.log1p(math.log1p(x)), lambda y: math.expm1(math.expm1(y))),
    ],
)
def test_logarithms_round_as_libm_does_between_two_floats(options, formula, inverse):
    generator = np.random.default_rng(1)
    results = np.float32([*generator.uniform(-3, 6, 300), *10 ** generator.uniform(-20, 0, 100)])
    halfway = (np.float64(results) + np.nextafter(results, np.float32(9))) / 2
    numbers = with_neighbours(inverse(float(result)) for result in halfway)
    numbers = [number for number in numbers if number > -0.6]
    assert through(f"float {options}", numbers)[1] == [float32(formula(x)) for x in numbers]


@pytest.mark.parametrize("nbounds", [3, 64, 65])
def test_bins_of_logarithms_at_their_bounds(nbounds):
    bounds = [math.log1p(1.5**power) for power in range(nbounds)]
    numbers = with_neighbours(1.5**power for power in range(nbounds))
    ids = [bisect_right(bounds, math.log1p(number)) for number in numbers]
    assert through(f"float log1p bins={','.join(map(str, bounds))}", numbers)[1] == ids


@pytest.mark.parametrize("options", ["clip=0:", "clip=:0", "clip=0: log1p", "scale=0:3"])
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_odd_floats_are_the_same_on_every_path(options, kind):
    cells = ["-0", "0", "-0.0", "inf", "-inf", "5e-324", "1e-46", "3e38", "-7", "", "2000"] * 13
    values = through(f"float fill=nan {options} type={kind}", cells)[1]
    assert [math.isnan(value) for value in values] == [not cell for cell in cells]


@pytest.mark.parametrize("modulus", [1, 2, 3, 1000000, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**40])
def test_mod_of_ids_of_32_bits(modulus):
    generator = random.Random(modulus)
    last_multiple = (2**32 - 1) // modulus * modulus
    edges = [at + step for at in (0, modulus, last_multiple, 2**32 - 1) for step in (-1, 0, 1)]
    ids = [i for i in edges if 0 <= i < 2**32] + [generator.getrandbits(32) for _ in range(200)]
    ids += [2**32, 2**64 - 1, *ids[:9]]
    cells = [cell for i in ids for cell in (f"{i:x}", "")]
    expected = [value for i in ids for value in (i % modulus + 9, 4)]
    assert through(f"id hex mod={modulus} offset=9 fill=4", cells)[1] == expected


def test_bins_count_the_bounds_up_to_the_value():
    bounds = [-1, 0.1, 10, 1000, 16777217]
    rule, numbers = f"float bins={','.join(map(str, bounds))}", [*NUMBERS, 16777216]
    ids = [bisect_right(bounds, number) for number in numbers]
    assert through(rule, numbers, "--mod", 2) == ("int64", ids)
    assert through(f"{rule} offset=7 type=int32", numbers) == ("int32", [i + 7 for i in ids])
    assert through("floats split=| log1p bins=1,2", ["0|2|9", ""]) == ("int64[]", [[0, 1, 2], []])


def test_a_float_fill_goes_through_the_transforms():
    assert through("float fill=6 scale=2:10", ["", 4])[1] == [0.5, 0.25]
    assert through("float fill=6 bins=1,5,9", ["", 4])[1] == [2, 1]
    assert through("floats split=| dim=2 fill=6 scale=2:10", [""])[1] == [[0.5, 0.5]]
    assert math.isnan(through("float fill=nan clip=0:1 log1p", [""])[1][0])


def test_int32_takes_whole_results():
    cells = [-5, 16777217, 2**40, "", 3]
    expected = ("int32", [0, 16777217, 2**31 - 1, 0, 3])
    assert through(f"float clip=0:{2**31 - 1} type=int32", cells) == expected


# Hashes


def python2_hash(data):
    state = data[0] << 7 if data else 0
    for byte in data:
        state = (state * 1000003 ^ byte) % 2**64
    state ^= len(data)
    signed = state - (state >> 63 << 64)
    return -2 if signed == -1 else signed


def murmur3(data, seed):
    return murmurhash3_32(data, seed, positive=True)


HASHES = {
    "xxh3": xxhash.xxh3_64_intdigest,
    "xxh32": xxhash.xxh32_intdigest,
    "xxh64": xxhash.xxh64_intdigest,
    "murmur3": murmur3,
    "vw": lambda data, seed: (int(data) + seed) % 2**32 if data.isdigit() else murmur3(data, seed),
    "python2": lambda data, _: python2_hash(data),
}
ALPHABET = "abcdefghijklmnopqrstuvwxyz" * 12
TEXTS = [*(ALPHABET[:n] for n in range(1, 301)), "é", "aé", "点击", "007", "4294967299", "NA"]


@pytest.mark.parametrize("name", HASHES)
def test_hashes_match_other_implementations(name):
    hashes = [HASHES[name](text.encode(), 0) for text in TEXTS]
    unreduced = hashes if name == "python2" else [value & INT64_MAX for value in hashes]
    assert through(f"id hash={name}", [*TEXTS, ""]) == ("int64", [*unreduced, 0])

    seed = {"python2": 0, "xxh3": 2**64 - 1, "xxh64": 2**64 - 1}.get(name, 2**32 - 1)
    rule = f"id hash={name} seed={seed} prefix=14 hash-empty mod=1000001 offset=5"
    expected = [HASHES[name](f"14{text}".encode(), seed) % 1000001 + 5 for text in [*TEXTS, ""]]
    assert through(rule, [*TEXTS, ""]) == ("int64", expected)


# tf.strings.to_hash_bucket_fast(ALPHABET[:length], 2**63 - 1), from TensorFlow 2.22.
FARM_BY_LENGTH = {
    0: 1936946117179621456,
    1: 3694432073954588132,
    3: 2640714258260161385,
    4: 1897425971756105985,
    7: 4341691227789030229,
    8: 9145071594317031690,
    16: 6080716761534418621,
    17: 2171023947900359593,
    32: 9193738709215163803,
    33: 2004761416539416594,
    64: 2038540033609931771,
    65: 2608948203458330154,
    128: 4838076969191229259,
    129: 1953612634356772821,
    300: 1389365093342485137,
}


def test_farm_matches_tensorflow():
    texts = [ALPHABET[:length] for length in FARM_BY_LENGTH]
    rule = f"id hash=farm hash-empty mod={INT64_MAX}"
    assert through(rule, texts)[1] == list(FARM_BY_LENGTH.values())


def test_the_vectors_in_the_manual():
    manual = (ROOT / "man" / "ctrbatch-schema.5").read_text().replace("\\-", "-")
    rows = manual.split("# hash ")[1].split(".EE")[0].splitlines()[1:]
    assert {row.split()[0] for row in rows} == {*HASHES, "farm"}
    for name, whole, reduced in map(str.split, rows):
        assert through(f"id hash={name}", ["1405db9164"])[1] == [int(whole)]
        assert through(f"id hash={name} mod=1000001", ["1405db9164"])[1] == [int(reduced)]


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


# Errors


@pytest.mark.parametrize(
    ("rule", "bad", "cause"),
    [
        ("float log1p", -1, "has no logarithm"),
        ("float log=3", -3.5, "has no logarithm"),
        ("float scale=0:1e-300 clip=0:1", 1e30, "is too large to scale"),
        ("float scale=0:1e-30", 1e30, "does not fit float32"),
        ("float clip=0: type=int32", 2.5, "does not become a whole number"),
        ("float bins=1", "nan", "is in no bin"),
        ("id size=10", 10, "is not an id from 0 to 9"),
        ("id size=10 offset=5", -1, "is not an id from 0 to 9"),
        ("id hex size=10", "0000000a", "is not an id from 0 to 9"),
        ("id type=int64 offset=1", INT64_MAX, f"is not an id from 0 to {INT64_MAX - 1}"),
        ("id mod=10", 2**64, "does not fit 64 bits"),
    ],
)
def test_bad_values_are_located_and_obey_on_error(rule, bad, cause):
    before, after = [1] * 70, [2] * 70
    cells = [*before, bad, *after]
    message = convert(csv_of(cells), "-c", f"x {rule}", status=1).stderr
    assert f'in.txt:72:3: column x: "{bad}" {cause}' in message
    assert through(rule, cells, "--on-error", "skip-row") == through(rule, before + after)
    assert through(rule, cells, "--on-error", "skip-value") == through(rule, [*before, "", *after])


def test_a_fill_with_no_result_refuses_the_row():
    assert "in.txt:3:" in convert(csv_of([1, ""]), "-c", "x float log=0", status=1).stderr
    assert through("float log=0", [1, "", 1], "--on-error", "skip-row")[1] == [0, 0]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("a float clip=2:1", "is not LOW:HIGH"),
        ("a float clip=2", "is not LOW:HIGH"),
        ("a float scale=1:1", "MIN below MAX"),
        ("a float log=nan", "is not the K"),
        ("a float bins=1,1", "rising numbers"),
        ("a float bins=1 log1p", "comes after bins="),
        ("a float" + " log1p" * 9, "more than 8 transforms"),
        ("a float bins=1 group=g", "a group holds floats"),
        ("a float group=b", "two columns would be named b"),
        ("a id log1p", "does not apply"),
        ("a mod=0", "is not a number from 1"),
        ("a mod=5 size=5", "already sets the size"),
        ("a offset=auto", "needs a table size"),
        ("a mod=2147483648 offset=1 type=int32", "does not fit int32"),
        ("a seed=1", "need hash="),
        ("a hash=md5", "is not a known hash"),
        ("a hash=farm seed=1", "takes no seed"),
        ("a hash=xxh32 seed=4294967296", "has 32 bits"),
        ("a hash=xxh3 type=int32", "do not fit int32"),
        ("a hash=xxh3 prefix=" + "p" * 257, "at most 256 bytes"),
        ("a ids pad", "need max-len="),
        ("a ids dim=2 max-len=2", "give one"),
        ("x cross=a", "2 to 8"),
        ("x cross=a,y", "y is no id"),
        ("x cross=a,x", "x is a cross"),
        ("a cross=a,b", "a is taken"),
        ("x cross=a,b hash=xxh3", "reads no text"),
        ("x cross=a,b type=int64 offset=1", "does not fit int64"),
    ],
)
def test_bad_rules_are_refused_before_any_output(rule, cause):
    run = ctrbatch("-F", "csv", "--header", "-c", rule, stdin=b"y,a,b\n1,2,3\n", status=2)
    assert cause in run.stderr
    assert not run.stdout


def test_libsvm_keeps_each_column_in_its_own_range():
    text = "y,a,b\n1,-13,\n"
    assert "-c 'a mod=N'" in convert(text, "-t", "libsvm", status=2).stderr
    assert "-c 'a mod=N'" in convert(text, "-t", "libsvm", "-s", "a", status=1).stderr
    reduced = ["-t", "libsvm", "-c", "b id", "--mod", 10]
    assert convert(text, *reduced).stdout == b"1 7:1 10:1\n"
    for rule in ["b fill=-1", "b ids dim=2 fill=-1"]:
        assert "outside the column's table" in convert(text, *reduced, "-c", rule, status=1).stderr


# Everything at once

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


# Presets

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
