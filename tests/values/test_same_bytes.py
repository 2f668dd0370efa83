"""One input gives one output, whatever the threads, sizes, instruction set and compression."""

import itertools
import random
from collections import defaultdict
from pathlib import Path

import pytest

import generate
from compress import CONTAINERS
from program import assert_same_bytes, ctrbatch, instruction_sets

# Past the sample that inference reads, and many times the range that one thread takes.
LARGE_NBYTES = 5_000_000
SETTINGS = {
    "threads": [1, 2, 3, 8, 32],
    "capacity": [0, 1, 64],
    "block_size": [None, 1, 2, 7, 1024, 100_000],
    "isa": instruction_sets(),
    "container": list(CONTAINERS),
    "inflater": ["", "zlib"],
}
PLAINEST = (1, 1, None, "plain", "plain", "")


def covering(group_size, seed):
    """A few of the thousands of combinations, in which every group of that many values meets."""
    candidates = list(itertools.product(*SETTINGS.values()))
    random.Random(seed).shuffle(candidates)
    # Sets of groups are bit masks, which are many times quicker to intersect.
    bit_of = defaultdict(lambda: 1 << len(bit_of))
    groups_of = {
        combination: sum(
            bit_of[group] for group in itertools.combinations(enumerate(combination), group_size)
        )
        for combination in candidates
    }
    unmet = sum(bit_of.values())
    while unmet:
        best, groups = max(groups_of.items(), key=lambda entry: (entry[1] & unmet).bit_count())
        unmet &= ~groups
        yield best


def write_containers(data):
    for name, wrap in CONTAINERS.items():
        Path(name).write_bytes(wrap(data))


def convert(threads, capacity, block_size, isa, container, inflater):
    options = ["-b", 333, "-j", threads, "--capacity", capacity]
    options += ["--block-size", block_size] if block_size else []
    return ctrbatch(container, *options, CTRBATCH_ISA=isa, CTRBATCH_INFLATE=inflater).stdout


def assert_all_the_same(data, combinations):
    write_containers(data)
    expected = convert(*PLAINEST)
    for combination in combinations:
        assert_same_bytes(convert(*combination), expected, combination)


@pytest.mark.slow
@pytest.mark.parametrize("format_name", generate.FORMATS)
def test_large_log_under_every_setting(format_name):
    # Every pair of settings for a table, a format of tokens, and one whose rows span lines.
    group_size = 2 if format_name in ["criteo", "ctr-svm", "csv"] else 1
    data = generate.large_log(format_name, LARGE_NBYTES)
    assert_all_the_same(data, covering(group_size, format_name))


@pytest.mark.slow
def test_small_log_under_every_combination_of_pipeline_settings():
    pipeline = SETTINGS | {"container": ["plain", "gzip"], "inflater": [""]}
    assert_all_the_same(generate.log("ctr-svm", 1000), itertools.product(*pipeline.values()))


@pytest.mark.parametrize("format_name", generate.FORMATS)
def test_a_pipe_and_divided_files_give_the_whole_files_bytes(format_name):
    lines = generate.valid_lines(format_name, 1000, seed=1) * 12
    whole = generate.joined(format_name, lines)
    Path("whole").write_bytes(whole)
    expected = ctrbatch("whole", "-j", 1)
    assert expected.table.num_rows == len(lines)
    assert_same_bytes(ctrbatch("-j", 3, stdin=whole).stdout, expected.stdout, "pipe")

    cuts = itertools.pairwise([0, 500, 501, 7000, 11_000, len(lines)])
    for (name, wrap), (start, end) in zip(CONTAINERS.items(), cuts, strict=True):
        Path(name).write_bytes(wrap(generate.joined(format_name, lines[start:end])))
    assert_same_bytes(ctrbatch(*CONTAINERS, "-j", 3).stdout, expected.stdout, "divided")


@pytest.mark.parametrize("every", [1, 997, 30_011])
def test_quoted_lines_that_cross_a_workers_range(every, tmp_path):
    """Each long cell looks like rows, which a range that starts inside its quotes would take."""
    inside = "0,5,x\n" * (3 if every == 1 else 60 * every // 997 * 40)
    notes = [inside + "end" if row % every == 0 else "plain" for row in range(1, 100_000)]
    lines = [f'1,{row},"{note}"\n' for row, note in enumerate(notes)]
    log = tmp_path / "log.csv"
    log.write_text("click,a,note\n" + "".join(lines) + "1,bad,x\n")
    options = ["-c", "a id", "-c", "note text", "--on-error", "skip-row", "--epochs", 2]
    run = ctrbatch(log, log, *options, "-j", 3)
    assert run.table["note"].to_pylist() == notes * 4
    assert run.stderr.count(f"log.csv:{log.read_text().count(chr(10))}:3:") == 2
    assert_same_bytes(run.stdout, ctrbatch(log, log, *options, "--block-size", 5000).stdout)
