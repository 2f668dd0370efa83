"""The random decisions are fair and are those of the manual; runs resume; slices fit."""

import math
import re
from collections import Counter
from itertools import pairwise, permutations, product
from pathlib import Path

import pytest

import generate
from program import ROOT, assert_same_bytes, ctrbatch, read_arrow
from reference import order

MANUAL = (ROOT / "man" / "ctrbatch-order.7").read_text()
ONE_IN_A_MILLION = 4.75  # standard deviations


def write_numbered(nrows, label=lambda _: 0):
    Path("log").write_text("".join(f"click:{label(a)} a:{a}\n" for a in range(nrows)))


def numbers_of(table):
    return table["a"].combine_chunks().flatten().to_pylist()


def numbers(*arguments):
    return numbers_of(ctrbatch("log", *arguments).table)


def is_even(observations, cells):
    """Pearson's chi-square against equal cells, with Wilson and Hilferty's bound."""
    counts = Counter(observations)
    cells = list(cells)
    assert set(counts) <= set(cells)
    expected = counts.total() / len(cells)
    assert expected >= 10
    statistic = sum((counts[cell] - expected) ** 2 / expected for cell in cells)
    freedom = len(cells) - 1
    variance = 2 / (9 * freedom)
    return statistic < freedom * (1 - variance + ONE_IN_A_MILLION * math.sqrt(variance)) ** 3


@pytest.mark.parametrize(
    ("shuffle", "is_uniform"),
    [("--shuffle", True), ("--shuffle-window=4", True), ("--shuffle-window=3", False)],
)
def test_every_order_of_four_rows_is_as_likely_across_epochs(shuffle, is_uniform):
    write_numbered(4)
    orders = order.chunks(tuple(numbers(shuffle, "--epochs", 1200)), 4)
    assert len(orders) == 1200
    assert is_even(orders, permutations(range(4))) == is_uniform


@pytest.mark.slow
def test_every_order_of_three_rows_is_as_likely_across_seeds():
    write_numbered(3)
    orders = [tuple(numbers("--shuffle", "--seed", seed, "-j", 1)) for seed in range(120)]
    assert is_even(orders, permutations(range(3)))


@pytest.mark.parametrize(
    ("shuffle", "is_uniform"),
    [
        (["--shuffle"], True),
        (["--shuffle", "--memory", "64K", "--seed", 1], True),
        (["--shuffle-window", 25_000], False),
    ],
)
def test_a_rows_place_and_neighbour_say_nothing_of_where_it_was(shuffle, is_uniform):
    nrows, nbins = 50_000, 20
    write_numbered(nrows)
    shuffled = numbers(*shuffle)
    assert sorted(shuffled) == list(range(nrows))
    bins = [a * nbins // nrows for a in shuffled]
    places = [(place * nbins // nrows, origin) for place, origin in enumerate(bins)]
    neighbours = order.chunks(tuple(bins), 2)
    assert is_even(places, product(range(nbins), repeat=2)) == is_uniform
    assert is_even(neighbours, product(range(nbins), repeat=2)) == is_uniform


def test_sample_negatives_split_and_shuffle_draw_independently():
    nrows = 32_000
    write_numbered(nrows)
    ctrbatch("log", "--split", "x=0.5,y=0.5", "-o", "out/")
    halves = [
        set(numbers("--sample", "50%")),
        set(numbers("--sample", "50%", "--seed", 1)),
        set(numbers("--keep-negatives", 0.5)),
        set(numbers("--shuffle", "--limit", nrows // 2)),
        set(numbers_of(read_arrow(Path("out/x/part-00000.arrow").read_bytes()))),
    ]
    fates = [tuple(a in half for half in halves) for a in range(nrows)]
    assert is_even(fates, product([False, True], repeat=len(halves)))


def test_reweighting_keeps_the_click_rate():
    write_numbered(40_000, label=lambda a: int(a % 10 == 0))
    table = ctrbatch("log", "--sample", 0.5, "--keep-negatives", 0.25, "--reweight").table
    counts = Counter(zip(table["click"].to_pylist(), table["weight"].to_pylist(), strict=True))
    assert set(counts) == {(1, 2), (0, 8)}
    assert counts[1, 2] * 2 == pytest.approx(4000, rel=0.07)
    assert counts[0, 8] * 8 == pytest.approx(36_000, rel=0.07)


def test_the_manuals_test_vector():
    lines = re.findall(r"^(\d+) +(\d+) +([0-9a-f]{16}) +([0-9a-f]{16}) +(0\.\d+)$", MANUAL, re.M)
    assert len(lines) == 4
    write_numbered(4)
    for a, offset, shuffle_draw, sample_draw, unit in lines:
        assert Path("log").read_text()[int(offset) :].startswith(f"click:0 a:{a}\n")
        assert int(shuffle_draw, 16) == order.draw(7, order.SHUFFLE, 0, 0, int(offset))
        assert int(sample_draw, 16) == order.draw(7, order.SAMPLE, 0, 0, int(offset))
        assert unit == f"{order.unit(int(sample_draw, 16)):.4f}"
    shuffled = [int(line[0]) for line in sorted(lines, key=lambda line: line[2])]
    sampled = [int(line[0]) for line in lines if float(line[4]) < 0.5]
    assert numbers("--seed", 7, "--shuffle") == shuffled
    assert numbers("--seed", 7, "--sample", 0.5) == sampled
    for rows in [shuffled, sampled]:
        assert f"gives the rows {', '.join(map(str, rows))}." in MANUAL


@pytest.mark.parametrize("tail", ["keep", "drop", "pad"])
@pytest.mark.parametrize("shuffle", ["--shuffle", "--shuffle-window=50"])
def test_skip_resumes_a_rank_at_any_step(shuffle, tail):
    """With the manual's formula."""
    nrows, batch_size, nranks = 103, 8, 3
    write_numbered(nrows)
    options = [shuffle, "--epochs", 3, "-b", batch_size, "--rank", f"1/{nranks}", "--tail", tail]

    def batches(*more):
        return [batch.to_pydict() for batch in ctrbatch("log", *options, *more).table.to_batches()]

    whole = batches()
    steps_an_epoch = len(whole) // 3
    assert steps_an_epoch == (5 if tail == "pad" else 4)
    for ndone in [1, steps_an_epoch - 1, steps_an_epoch, 2 * steps_an_epoch + 2]:
        epoch, step = divmod(ndone, steps_an_epoch)
        assert batches("--skip", epoch * nrows + step * batch_size * nranks) == whole[ndone:]


@pytest.mark.parametrize("sample", [[], ["--sample", 0.5, "--seed", 3]])
def test_fits_of_slices_merge_to_the_single_fit(sample):
    lines = generate.valid_lines("criteo", 300, seed=0) * 3
    names = ["a", "b", "c"]
    for name, (start, end) in zip(names, pairwise([0, 500, 510, 900]), strict=True):
        Path(name).write_bytes(generate.joined("criteo", lines[start:end]))
    rules = ["-c", "C1,C2 vocab min-count=2", "-c", "C3 vocab order=first-seen", "-c", "I1 zscore"]
    ctrbatch("fit", *names, *rules, *sample, "-o", "whole/")
    for k in range(4):
        ctrbatch("fit", *names, *rules, *sample, "--slice", f"{k}/4", "-o", f"slice{k}/")
    ctrbatch("fit", "--merge", *(f"slice{k}" for k in range(4)), "-o", "merged/")
    whole, merged = (
        {path.relative_to(top): path for path in top.rglob("*") if path.is_file()}
        for top in map(Path, ["whole", "merged"])
    )
    assert merged.keys() == whole.keys() != set()
    for name, path in whole.items():
        assert_same_bytes(merged[name].read_bytes(), path.read_bytes(), name)


@pytest.mark.parametrize("rows", ["--slice=1/2", "--sample=0.5", "--rank=1/2", "--shuffle"])
def test_fitting_on_the_way_sees_all_rows(rows):
    write_numbered(100)
    options = ["-b", 10, rows]
    assert numbers(*options, "-c", "a vocab") == [a + 2 for a in numbers(*options)]
