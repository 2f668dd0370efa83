"""Times Paddle's QueueDataset on slot data, with ctrbatch or a Python generator as pipe_command.

ctrbatch's time includes its start. The generator's runs from its first batch, after its imports.
`cat` of text converted beforehand shows how fast Paddle itself can go. Speeds are of the slot text.
The generator is so slow that it gets only the start of the input.

Exit status: 0 if the target is met, 1 if it is missed, 2 if something could not be measured.
"""

# mypy: disable-error-code="import-not-found", allow-subclassing-any

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from contenders import MeasurementError, program_version
from inputs import Input, InputCache
from machine import cpu_name, usable_cpus
from publish import publish
from results import Line, Ratio, Result, Run, print_results

# Paddle 3 leaves the LoD offsets out of its batches unless this is set before the import.
os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112
warnings.filterwarnings("ignore", "No ccache found")

import numpy as np  # noqa: E402
import paddle  # noqa: E402
from paddle.distributed import fleet  # noqa: E402

SCHEMA = Path(__file__).resolve().parents[2] / "samples" / "slot.schema"
ID_SLOTS = ["click", *map(str, range(1, 27))]
DENSE_SLOT = "dense_feature"
DENSE_WIDTH = 13
BATCH_SIZE = 1000
CHECKED_ROWS = 3 * BATCH_SIZE
NCORES = 2
MIN_RATIO = 5
GENERATOR_SHARE = 0.1
AS_GENERATOR = "--as-generator"


class SlotGenerator(fleet.MultiSlotDataGenerator):
    """The kind of reader that PaddleRec's models use: split each line, and pad missing slots."""

    def generate_sample(self, line: str) -> Callable[[], Iterator[list[Any]]]:
        def read_row() -> Iterator[list[Any]]:
            ids: dict[str, list[int]] = {slot: [] for slot in ID_SLOTS}
            dense = []
            for token in line.split():
                slot, _, value = token.partition(":")
                if slot in ids:
                    ids[slot].append(int(value))
                elif slot == DENSE_SLOT:
                    dense.append(float(value))
            padded = [(slot, values or [0]) for slot, values in ids.items()]
            yield [*padded, (DENSE_SLOT, dense or [0.0] * DENSE_WIDTH)]

        return read_row


@dataclass(frozen=True)
class Feed:
    name: str
    pipe_command: str
    is_start_timed: bool = True


def load(feed: Feed, log: Path) -> Iterator[dict[str, Any]]:
    with paddle.static.program_guard(paddle.static.Program()):
        variables = [paddle.static.data(slot, [-1, 1], "int64", lod_level=1) for slot in ID_SLOTS]
        variables.append(paddle.static.data(DENSE_SLOT, [-1, DENSE_WIDTH], "float32"))
    dataset = paddle.distributed.QueueDataset()
    dataset.init(batch_size=BATCH_SIZE, use_var=variables, pipe_command=feed.pipe_command)
    dataset.set_filelist([str(log)])
    loader = paddle.base.io.DataLoader.from_dataset(dataset, [paddle.CPUPlace()], drop_last=False)
    for (batch,) in loader:
        yield batch


def loaded_values(feed: Feed, log: Path) -> list[dict[str, Any]]:
    return [
        {name: (np.array(tensor).tobytes(), tensor.lod()) for name, tensor in batch.items()}
        for batch in load(feed, log)
    ]


def rows_per_second(feed: Feed, log: Path, nrows: int) -> float:
    start = time.perf_counter()
    arrivals = [(time.perf_counter(), batch[DENSE_SLOT].shape()[0]) for batch in load(feed, log)]
    # Paddle takes a failed command for the end of the file, which would look like speed.
    nloaded = sum(size for _, size in arrivals)
    if nloaded != nrows:
        raise MeasurementError(f"{feed.name} gave {nloaded} rows of {nrows}")
    first, last = arrivals[0][0], arrivals[-1][0]
    return nrows / (last - start) if feed.is_start_timed else (nrows - BATCH_SIZE) / (last - first)


def measure(ctrbatch: Path, log: Path, nrounds: int, folder: Path) -> Iterator[Line]:
    with log.open("rb") as lines:
        nrows = sum(1 for _ in lines)
    if nrows < CHECKED_ROWS:
        raise MeasurementError(f"{nrows} rows are too few to time; raise --megabytes")
    convert = [str(ctrbatch), "-q", "-S", str(SCHEMA), "-t", "multislot"]
    own = Feed("ctrbatch -t multislot", shlex.join(convert))
    generate = [sys.executable, __file__, AS_GENERATOR]
    generator = Feed("Python generator", shlex.join(generate), is_start_timed=False)
    ceiling = Feed("cat", "cat")

    head, converted = folder / "head.txt", folder / "converted.txt"
    start, nstart_rows = folder / "start.txt", max(CHECKED_ROWS, round(nrows * GENERATOR_SHARE))
    for path, count in (head, CHECKED_ROWS), (start, nstart_rows):
        with log.open("rb") as lines:
            path.write_bytes(b"".join(islice(lines, count)))
    if loaded_values(own, head) != loaded_values(generator, head):
        raise MeasurementError("ctrbatch and the generator give Paddle different tensors")
    subprocess.run([*convert, str(log), "-o", str(converted)], check=True)

    runs = [(own, log, nrows), (generator, start, nstart_rows), (ceiling, converted, nrows)]
    rounds = [[rows_per_second(*run) for run in runs] for _ in range(nrounds)]
    row_megabytes = log.stat().st_size / 1e6 / nrows
    own_speed, generator_speed, ceiling_speed = (
        row_megabytes * statistics.median(rates) for rates in zip(*rounds, strict=True)
    )

    def cells(rival: Feed, speed: float, note: str = "") -> tuple[str, ...]:
        ours = ("paddle", str(NCORES), f"`{own.name}`", f"{own_speed:,.0f}")
        return (*ours, f"`{rival.name}`{note}", f"{speed:,.1f}", f"{own_speed / speed:.2f}x")

    is_met = own_speed >= MIN_RATIO * generator_speed
    shown = cells(generator, generator_speed, f", on {row_megabytes * nstart_rows:,.0f} MB")
    ratio = Ratio(generator.name, round(own_speed / generator_speed, 2), round(own_speed))
    yield Line(shown, f"at least {MIN_RATIO}x", is_met, f"paddlepaddle {paddle.__version__}", ratio)
    yield Line(cells(ceiling, ceiling_speed))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ctrbatch", type=Path, required=True, help="the program to measure")
    parser.add_argument("--ctrgen", type=Path, required=True, help="the generator of inputs")
    parser.add_argument("--data", type=Path, required=True, help="where inputs are kept")
    parser.add_argument("--megabytes", type=float, default=100, help="of the input (100)")
    parser.add_argument("--rounds", type=int, default=5, help="runs for each median (5)")
    parser.add_argument("--publish", action="store_true", help="as that of bench.py")
    arguments = parser.parse_args()
    if arguments.megabytes <= 0 or arguments.rounds <= 0:
        parser.error("--megabytes and --rounds must be above 0")
    if len(usable_cpus()) < NCORES:
        parser.error(f"Paddle and its pipe_command need {NCORES} CPUs")
    return arguments


def run(arguments: argparse.Namespace) -> bool:
    ctrbatch = arguments.ctrbatch.absolute()
    inputs = InputCache(arguments.ctrgen.absolute(), arguments.data, arguments.megabytes)
    log = inputs.get(Input("slot")).path
    version = program_version(str(ctrbatch))
    conditions = Run(cpu_name(), len(usable_cpus()), version, inputs.megabytes, arguments.rounds)
    os.sched_setaffinity(0, usable_cpus()[:NCORES])
    paddle.enable_static()
    with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
        lines = list(measure(ctrbatch, log, arguments.rounds, Path(folder)))
    result = Result("speed", "paddle", conditions, lines)
    print_results([result])
    if arguments.publish:
        publish(result)
    return all(line.is_met for line in lines)


def main() -> int:
    if sys.argv[1:] == [AS_GENERATOR]:
        SlotGenerator().run_from_stdin()
        return 0
    try:
        return 0 if run(parse_arguments()) else 1
    except (OSError, subprocess.SubprocessError, MeasurementError) as error:
        print(f"paddle_bench.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
