"""Times Paddle's QueueDataset on slot data, with ctrbatch or a Python generator as pipe_command.

ctrbatch's time includes its start. The generator's runs from its first batch, after its imports.
`cat` of text converted beforehand shows how fast Paddle itself can go. Speeds are of the slot text.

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

from bench import SPEED_HEADINGS, Line, cpu_name, print_table, program_version, usable_cpus
from contenders import MeasurementError
from inputs import Input, InputCache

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
    with log.open("rb") as lines:
        head.write_bytes(b"".join(islice(lines, CHECKED_ROWS)))
    if loaded_values(own, head) != loaded_values(generator, head):
        raise MeasurementError("ctrbatch and the generator give Paddle different tensors")
    subprocess.run([*convert, str(log), "-o", str(converted)], check=True)

    runs = [(own, log), (generator, log), (ceiling, converted)]
    rounds = [[rows_per_second(*run, nrows) for run in runs] for _ in range(nrounds)]
    row_megabytes = log.stat().st_size / 1e6 / nrows
    own_speed, generator_speed, ceiling_speed = (
        row_megabytes * statistics.median(rates) for rates in zip(*rounds, strict=True)
    )

    def cells(rival: Feed, speed: float) -> tuple[str, ...]:
        ours = ("paddle", str(NCORES), f"`{own.name}`", f"{own_speed:,.0f}")
        return (*ours, f"`{rival.name}`", f"{speed:,.1f}", f"{own_speed / speed:.2f}x")

    is_met = own_speed >= MIN_RATIO * generator_speed
    yield Line(cells(generator, generator_speed), f"at least {MIN_RATIO}x", is_met)
    yield Line(cells(ceiling, ceiling_speed))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ctrbatch", type=Path, required=True, help="the program to measure")
    parser.add_argument("--ctrgen", type=Path, required=True, help="the generator of inputs")
    parser.add_argument("--data", type=Path, required=True, help="where inputs are kept")
    parser.add_argument("--megabytes", type=float, default=100, help="of the input (100)")
    parser.add_argument("--rounds", type=int, default=5, help="runs for each median (5)")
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
    print(f"- CPU: {cpu_name()}, {len(usable_cpus())} available")
    print(f"- Versions: {program_version(str(ctrbatch))}; paddlepaddle {paddle.__version__}")
    print(f"- Input of {inputs.megabytes:g} MB; medians of {arguments.rounds} interleaved rounds")
    os.sched_setaffinity(0, usable_cpus()[:NCORES])
    paddle.enable_static()
    with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
        return print_table(SPEED_HEADINGS, measure(ctrbatch, log, arguments.rounds, Path(folder)))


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
