"""Runs the program under test, and compares what it wrote with what was expected."""

import json
import os
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
CTRBATCH = os.environ.get("CTRBATCH") or str(ROOT / "build" / "ctrbatch")
HANG_SECONDS = 300
THIN_STRIDE = 5  # odd, so that a sweep over lengths still meets every alignment


@dataclass(frozen=True)
class Run:
    status: int
    stdout: bytes
    stderr: str

    @property
    def table(self):
        return read_arrow(self.stdout)


def ctrbatch(*arguments, status=0, stdin=b"", **environment):
    """Fails unless the program exits with `status`; None allows any of the documented ones."""
    command = [CTRBATCH, *map(str, arguments)]
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        env=os.environ | environment,
        timeout=HANG_SECONDS,
        check=False,
    )
    run = Run(done.returncode, done.stdout, done.stderr.decode(errors="backslashreplace"))
    allowed = range(4) if status is None else [status]
    assert run.status in allowed, f"{environment} {' '.join(command)}: {run.status}\n{run.stderr}"
    return run


def thinned(steps):
    """All steps of a long sweep over one code path; under the sanitizers, every fifth."""
    return list(steps)[:: THIN_STRIDE if os.environ.get("THIN_TESTS") else 1]


def instruction_sets():
    """The values of CTRBATCH_ISA that this CPU can run."""
    features = Path("/proc/cpuinfo").read_text().split()
    flags = {"avx2": "avx2", "avx512": "avx512_vbmi2", "neon": "asimd"}
    vectors = [name for name, flag in flags.items() if flag in features]
    return ["plain", "portable", *vectors]


def read_arrow(data):
    opener = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    table = opener(data).read_all()
    table.validate(full=True)
    return table


def read_report(path):
    """A --report file, whose row counts must add up."""
    report = json.loads(Path(path).read_text())
    accounted = report["rows_written"] + report["rows_rejected"] + report["rows_left_out"]
    assert report["rows_read"] == accounted, report
    return report


def type_name(arrow_type):
    """`int64`, `float` or `string`; with `[]` after it for a list, or `[N]` for a fixed one."""
    if pa.types.is_fixed_size_list(arrow_type):
        return f"{arrow_type.value_type}[{arrow_type.list_size}]"
    if pa.types.is_list(arrow_type):
        return f"{arrow_type.value_type}[]"
    return str(arrow_type)


def columns_of(table):
    """A table in the reference parser's form: {name: (type name, values)}."""
    return {
        field.name: (type_name(field.type), column.to_pylist())
        for field, column in zip(table.schema, table.columns, strict=True)
    }


def assert_columns(table, expected):
    """The same names in the same order, with the same types and values."""
    actual = columns_of(table)
    assert table.column_names == list(expected)
    for name, (expected_type, expected_values) in expected.items():
        actual_type, values = actual[name]
        assert (name, actual_type, len(values)) == (name, expected_type, len(expected_values))
        for row, (value, wanted) in enumerate(zip(values, expected_values, strict=True)):
            assert value == wanted, f"column {name}, row {row}: {value!r}, expected {wanted!r}"


def assert_same_bytes(actual, expected, context=""):
    """Says where they part, since pytest's own diff of megabytes takes minutes."""
    if actual != expected:
        offset = next(i for i in count() if actual[i : i + 1] != expected[i : i + 1])
        raise AssertionError(
            f"{context}: {len(actual)} bytes against {len(expected)}, parting at {offset}: "
            f"{actual[offset:][:60]!r} against {expected[offset:][:60]!r}"
        )
