"""Lines that all name the same slots in one order are stored a list at a time, and are profiled by
a shortcut. Both must agree with the plain path wherever a line breaks the pattern."""

import random
from pathlib import Path

import pytest

import reference
from program import assert_columns, assert_same_bytes, ctrbatch, instruction_sets

TOKENS = {
    "slot": "{slot}:{value}",
    "ctr-svm": "{value}:{slot}",
    "libffm": "{slot}:{value}:{weight}",
}
ODD_VALUES = ["", "x", "-3", "007", "1e3", "0.5", "1.", "4294967296", "1" * 21, "1:2", "#"]
RULES = ["1 ids type=uint32", "2 ids mod=7", "3 ids max-len=1", "4 ids fill=9", "5 ids fill=error"]
UNWEIGHTED_RULES = ["1 floats", "2 id type=int32", "3 float", "4 id", "6 skip", "7 floats dim=1"]


def make_lines(rng, format_name, odd_share):
    def value():
        if rng.random() < odd_share:
            return rng.choice(ODD_VALUES)
        return rng.randrange(10 ** rng.randint(1, 9))

    def line(slots):
        if format_name == "multislot":
            groups = [[value() for _ in range(slots.count(slot))] for slot in range(1, 9)]
            return " ".join(str(word) for group in groups for word in (len(group), *group))
        tokens = (
            TOKENS[format_name].format(slot=slot, value=value(), weight=rng.choice([1, 0.25]))
            for slot in slots
        )
        return " ".join([rng.choice("01"), *tokens])

    lines = []
    for _ in range(12):
        slots = [*rng.choices(range(1, 9), k=rng.randint(0, 9)), 5]
        slots = sorted(slots) if rng.random() < 0.7 else slots
        lines += [line(slots) for _ in range(rng.choice([1, 3, 4, 5, 70, 200]))]
    return "".join(line + "\n" for line in lines).encode()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("format_name", [*TOKENS, "multislot"])
def test_alike_lines_give_the_values_of_the_reference(format_name, seed):
    data = make_lines(random.Random(seed), format_name, 0)
    Path("log").write_bytes(data)
    expected = reference.parse(data, format_name)
    for isa in instruction_sets():
        assert_columns(ctrbatch("log", "-F", format_name, CTRBATCH_ISA=isa).table, expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("format_name", [*TOKENS, "multislot"])
def test_odd_values_among_alike_lines_are_judged_as_the_plain_path_judges_them(format_name, seed):
    rng = random.Random(seed)
    Path("log").write_bytes(make_lines(rng, format_name, rng.choice([0.002, 0.02])))
    weighted = " weighted" * (format_name == "libffm")
    chosen = rng.sample(RULES, 2) + ([] if weighted else rng.sample(UNWEIGHTED_RULES, 2))
    rules = {rule[0]: rule for rule in chosen}
    first = int(format_name != "multislot")
    lines = [rules.get(str(slot), f"{slot} ids") + weighted for slot in range(first, first + 8)]
    Path("schema").write_text("\n".join([f"@format {format_name}", "label label" * first, *lines]))
    seen = {}
    for isa in instruction_sets():
        skipping = ["--on-error", "skip-row", "--rejects", f"rejects-{isa}"]
        run = ctrbatch("log", "-S", "schema", *skipping, CTRBATCH_ISA=isa)
        inferred = ctrbatch("schema", "log", "-F", format_name, CTRBATCH_ISA=isa)
        seen[isa] = run.stdout + Path(f"rejects-{isa}").read_bytes() + inferred.stdout
    assert run.table.num_rows
    assert Path("rejects-plain").stat().st_size
    for isa, outcome in seen.items():
        assert_same_bytes(outcome, seen["plain"], isa)


def test_two_blanks_are_no_value_of_a_skipped_slot_wherever_they_fall():
    sound = ["1 5 1 6 1 7"] * 9
    lines = [
        line
        for width in range(1, 70)
        for shift in range(2)
        for line in (*sound, f"{width} {'8 ' * (width - 1)}{'88'[: 1 + shift]} 1  1 7")
    ]
    Path("log").write_text("".join(line + "\n" for line in lines))
    Path("schema").write_text("@format multislot\n0 ids\n1 skip\n2 ids\n")
    for isa in instruction_sets():
        run = ctrbatch("log", "-S", "schema", "--on-error", "skip-row", CTRBATCH_ISA=isa)
        assert run.table["0"].to_pylist() == [[5]] * (9 * 69 * 2)
