"""Prints what pyarrow finds in an Arrow file or stream, one line for each question.

Usage: show.py FILE QUESTION...
A question is a column's name, or one of @names, @types, @batches and @rows. NAME@offsets and
NAME@values give a list column's buffers, and NAME@batches a flat column's, batch by batch.
"""

import json
import struct
import sys
from pathlib import Path

# The bats suite starts this program hundreds of times, and pyarrow starts faster without these.
sys.modules["numpy"] = sys.modules["cloudpickle"] = None

import pyarrow as pa  # noqa: E402


def shortest(value):
    """Floats as the fewest digits that give the same float32, and whole ones without a point."""
    if isinstance(value, list):
        return [shortest(item) for item in value]
    if not isinstance(value, float):
        return value
    if value.is_integer():
        return int(value)
    for digits in range(1, 10):
        short = float(f"{value:.{digits}g}")
        if struct.unpack("f", struct.pack("f", short))[0] == value:
            return short
    return value


def type_name(arrow_type):
    if pa.types.is_fixed_size_list(arrow_type):
        return f"{arrow_type.value_type}[{arrow_type.list_size}]"
    if pa.types.is_list(arrow_type):
        return f"{arrow_type.value_type}[]"
    return str(arrow_type)


def answer(schema, batches, question):
    name, _, part = question.partition("@")
    if not name:
        words = {
            "names": schema.names,
            "types": map(type_name, schema.types),
            "batches": (batch.num_rows for batch in batches),
            "rows": [sum(batch.num_rows for batch in batches)],
        }[part]
        return " ".join(map(str, words))
    arrays = [batch.column(name) for batch in batches]
    if part:
        buffers = arrays if part == "batches" else [getattr(array, part) for array in arrays]
        values = [buffer.to_pylist() for buffer in buffers]
    else:
        values = [value for array in arrays for value in array.to_pylist()]
    return json.dumps(shortest(values), separators=(",", ":"), ensure_ascii=False)


def main(path, *questions):
    data = Path(path).read_bytes()
    if data.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(data)
        batches = [reader.get_batch(i) for i in range(reader.num_record_batches)]
    else:
        reader = pa.ipc.open_stream(data)
        batches = list(reader)
    for batch in batches:
        batch.validate(full=True)
    for question in questions:
        print(answer(reader.schema, batches, question))


if __name__ == "__main__":
    main(*sys.argv[1:])
