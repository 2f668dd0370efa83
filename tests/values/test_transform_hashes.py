"""Each hash, against the library whose ids it must match."""

import pytest
import xxhash
from sklearn.utils import murmurhash3_32

from program import ROOT
from rules import ALPHABET, INT64_MAX, TEXTS, through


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
