"""The build for 64-bit Arm writes the native one's bytes. `make test-arm` runs this."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

import generate
import tables
from compress import CONTAINERS
from program import CTRBATCH, HANG_SECONDS, assert_same_bytes

ARM_COMMAND = shlex.split(os.environ.get("CTRBATCH_ARM", ""))
pytestmark = pytest.mark.skipif(not ARM_COMMAND, reason="needs make test-arm")
each_format = pytest.mark.parametrize("format_name", generate.FORMATS)
SKIPPING = ["--on-error", "skip-row", "--rejects", "rejects"]


def outcome(command, isa, runs):
    """Runs each list of arguments in a new directory; returns all that they print and leave."""
    folder = Path(isa)
    folder.mkdir()
    seen = {}
    for number, arguments in enumerate(runs):
        done = subprocess.run(
            [*command, *map(str, arguments), "-q"],
            cwd=folder,
            env=os.environ | {"CTRBATCH_ISA": isa},
            capture_output=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        assert done.returncode == 0, (isa, done.stderr)
        seen |= {f"stdout {number}": done.stdout, f"stderr {number}": done.stderr}
    files = (path for path in folder.rglob("*") if path.is_file())
    return seen | {str(path.relative_to(folder)): path.read_bytes() for path in files}


def agreed_outcome(data, *runs):
    Path("log").write_bytes(data)
    expected = outcome([CTRBATCH], "plain", runs)
    Path("plain").rename("native")
    for isa in ["neon", "portable", "plain"]:
        actual = outcome(ARM_COMMAND, isa, runs)
        assert actual.keys() == expected.keys()
        for part, value in expected.items():
            assert_same_bytes(actual[part], value, f"{part} of {isa}")
    assert expected[f"stdout {len(runs) - 1}"]
    return expected


def test_neon_is_the_default():
    environment = os.environ | {"CTRBATCH_ISA": ""}
    assert b"neon" in subprocess.check_output([*ARM_COMMAND, "--version"], env=environment)


@each_format
def test_sound_log(format_name):
    agreed_outcome(generate.log(format_name, 2000), ["../log", "-j", 2, "--block-size", 300])


@each_format
@pytest.mark.parametrize("policy", ["skip-row", "skip-value"])
def test_damaged_log(format_name, policy):
    data = generate.joined(format_name, generate.skippable_lines(format_name, 3000))
    options = ["-F", format_name, "--on-error", policy, "--rejects", "rejects"]
    # The damage puts negative ids among those past 2^63, which no inferred type holds.
    options += ["--id-type", "int64"] if format_name == "csv" else []
    assert agreed_outcome(data, ["../log", *options])["rejects"]


@pytest.mark.parametrize("replacements", [tables.odd_cells, tables.odd_bytes])
def test_odd_table_cells(replacements):
    data = tables.csv_log(replacements())
    assert agreed_outcome(data, ["../log", "-F", "csv", *tables.RULES, *SKIPPING])["rejects"]


@pytest.mark.parametrize(
    "options",
    [
        "--preset paddle-criteo",
        "-c 'I* clip=0:1e6 log1p scale=0.1:7.3' -c 'C* mod=1000003 offset=auto'",
        "-c 'I* clip=0:1e6 type=float64 log=3' -c 'C* hash=farm mod=1000'",
        "-c 'I* bins=0,1,10,100' -c 'pair cross=C1,C2 mod=1000'",
        "-c 'C1..C6 hash=xxh3' -c 'C7..C12 hash=murmur3' -c 'C13..C20 hash=python2'",
        "--shuffle --seed 7 --sample 0.7 --keep-negatives 0.3 --reweight",
        "--shuffle-window 100 --epochs 2",
        "--to tfrecord",
    ],
)
def test_transforms_and_orders(options):
    data = generate.log("criteo", 2000)
    agreed_outcome(data, ["../log", *shlex.split(options), "--on-error", "skip-value"])


@pytest.mark.parametrize(
    ("format_name", "rules"),
    [
        ("criteo", "-c 'C* vocab' -c 'I1..I6 clip=-1e6:1e6 zscore' -c 'I7..I13 clip=0:1e6 minmax'"),
        ("csv", "-c 'topic id vocab keys=text'"),
        ("ctr-svm", "-c '@ids vocab'"),
    ],
)
def test_fit_and_its_use(format_name, rules):
    fit = ["fit", "../log", *shlex.split(rules), "-j", 1, "-o", "fitted"]
    seen = agreed_outcome(generate.log(format_name, 2000), fit, ["../log", "--fitted", "fitted"])
    assert "fitted/schema" in seen


def test_statistics_of_a_gzip_file():
    agreed_outcome(CONTAINERS["gzip"](generate.log("criteo", 2000)), ["stats", "../log", "--json"])
