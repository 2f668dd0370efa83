"""Running rules on every instruction set, for the tests of transforms."""

from pathlib import Path

import numpy as np

from program import assert_same_bytes, columns_of, ctrbatch, instruction_sets

INT64_MAX = 2**63 - 1
ALPHABET = "abcdefghijklmnopqrstuvwxyz" * 12
TEXTS = [*(ALPHABET[:n] for n in range(1, 301)), "é", "aé", "点击", "007", "4294967299", "NA"]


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
