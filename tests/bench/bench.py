"""Measures ctrbatch beside its peers, and prints Markdown tables. README.md gives the method.

Exit status: 0 if every target is met, 1 if one is missed, 2 if something could not be measured.
"""

import argparse
import importlib.metadata
import os
import platform
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from contenders import MeasurementError, PythonPeer, Tool, peak_rss_mib
from fitting import (
    FitAndConvert,
    FitPeer,
    TorchRec,
    are_same_folders,
    measure_fit,
    require_same_result,
    scratch_beside,
)
from inputs import Input, InputCache, InputFile
from rows import (
    CRITEO,
    DEFAULT_MEGABYTES,
    MEMORY_CASES,
    MEMORY_ROWS,
    SHUFFLE_ROWS,
    SIZE_ROWS,
    SPEED_ROWS,
    SPILL_ROWS,
    MemoryRow,
    ShuffleRow,
    SizeRow,
    SpeedRow,
    SpillRow,
)

SPEED_HEADINGS = ("row", "cores", "command", "MB/s", "beside", "its MB/s", "ratio", "target")
SIZE_HEADINGS = ("row", "command", "output MB", "beside", "its MB", "ratio", "target")
MEMORY_HEADINGS = ("row", "command", "case", "input MB", "peak RSS MiB", "target")
SPILL_HEADINGS = ("row", "distinct ids", "--memory", "seconds", "peak RSS MiB", "target")
SHUFFLE_HEADINGS = ("row", "input MB", "--memory", "spilled MB", "peak RSS MiB", "target")
NO_MEMORY_LIMIT = "1000G"


@dataclass(frozen=True)
class Line:
    cells: tuple[str, ...]
    target: str = ""
    is_met: bool = True


@dataclass(frozen=True)
class Bench:
    ctrbatch: Path
    inputs: InputCache
    nrounds: int
    cpus: list[int]

    def pin(self, ncores: int) -> None:
        """Children inherit this process's cores."""
        os.sched_setaffinity(0, self.cpus[:ncores])

    def load(self, wanted: Input) -> InputFile:
        """Reads the input once, so that the first contender does not pay for the disk."""
        source = self.inputs.get(wanted)
        subprocess.run(["cat", *source.files], stdout=subprocess.DEVNULL, check=True)
        return source

    def measure_speed(self, row: SpeedRow) -> Iterator[Line]:
        source = self.load(row.input)
        self.pin(row.ncores)
        peers = [rival.contender for rival in row.rivals]
        for peer in peers:
            if isinstance(row.subject, FitAndConvert) and isinstance(peer, FitPeer):
                require_same_result(row.subject, peer, self.ctrbatch, source)
        timers = [row.subject.seconds, *(peer.seconds for peer in peers)]
        rounds = [
            [seconds(self.ctrbatch, source) for seconds in timers] for _ in range(self.nrounds)
        ]
        own_speed, *rival_speeds = (
            source.text_nbytes / 1e6 / statistics.median(seconds)
            for seconds in zip(*rounds, strict=True)
        )
        own = (row.name, str(row.ncores), f"`{row.subject.name}`", f"{own_speed:,.0f}")
        if not row.rivals:
            yield Line((*own, "", "", ""))
        for rival, speed in zip(row.rivals, rival_speeds, strict=True):
            ratio = own_speed / speed
            shown = f"{speed:,.{1 if speed < 20 else 0}f}"
            cells = (*own, f"`{rival.contender.name}`", shown, f"{ratio:.2f}x")
            if rival.min_ratio is None:
                yield Line(cells)
            else:
                yield Line(cells, f"at least {rival.min_ratio:.3g}x", ratio >= rival.min_ratio)

    def measure_size(self, row: SizeRow) -> Line:
        source = self.load(row.input)
        own_mb = row.subject.output_nbytes(self.ctrbatch, source) / 1e6
        rival_mb = row.rival.output_nbytes(source) / 1e6
        ratio = own_mb / rival_mb
        own = (row.name, f"`{row.subject.name}`", f"{own_mb:,.1f}")
        cells = (*own, f"`{row.rival.name}`", f"{rival_mb:,.1f}", f"{ratio:.3f}x")
        return Line(cells, f"at most {row.max_ratio:g}x", ratio <= row.max_ratio)

    def measure_memory(self, row: MemoryRow) -> Iterator[Line]:
        self.pin(row.ncores)
        for case in MEMORY_CASES:
            source = self.load(Input(row.format, case.share))
            mib = statistics.median(
                peak_rss_mib(
                    row.subject,
                    self.ctrbatch,
                    source,
                    from_pipe=case.from_pipe,
                    slow_consumer=case.slow_consumer,
                )
                for _ in range(self.nrounds)
            )
            megabytes = f"{source.text_nbytes / 1e6:,.0f}"
            cells = (row.name, f"`{row.subject.name}`", case.name, megabytes, f"{mib:.1f}")
            yield Line(cells, f"under {row.limit_mib:g} MiB", mib < row.limit_mib)

    def measure_shuffle(self, row: ShuffleRow) -> Line:
        source = self.load(CRITEO)
        self.pin(row.subject.threads)
        usages = [row.subject.usage(self.ctrbatch, source) for _ in range(self.nrounds)]
        mib = statistics.median(usage.peak_rss_mib for usage in usages)
        spilled_mb = statistics.median(usage.stored_nbytes for usage in usages) / 1e6
        budget_mib = row.subject.budget_mib(source)
        limit_mib = budget_mib + row.allowance_mib
        sizes = (f"{source.text_nbytes / 1e6:,.0f}", f"{budget_mib}M", f"{spilled_mb:,.0f}")
        return Line((row.name, *sizes, f"{mib:.1f}"), f"at most {limit_mib} MiB", mib <= limit_mib)

    def measure_spill(self, row: SpillRow) -> Iterator[Line]:
        scale = min(1, self.inputs.megabytes / DEFAULT_MEGABYTES)
        nids, budget_mib = max(1, round(row.nids * scale)), max(1, round(row.budget_mib * scale))
        # After each seven new ids, ctrgen repeats an earlier one.
        source = self.load(Input("distinct", nrows=nids + nids // 7))
        self.pin(row.ncores)

        def fit(folder: Path, memory: str) -> tuple[tuple[str, ...], float]:
            seconds, mib = measure_fit(self.ctrbatch, source, row.ncores, folder, memory)
            return (row.name, f"{nids:,}", memory, f"{seconds:.1f}", f"{mib:,.1f}"), mib

        with scratch_beside(source) as scratch:
            limited, unlimited = Path(scratch, "limited"), Path(scratch, "unlimited")
            cells, mib = fit(limited, f"{budget_mib}M")
            limit_mib = budget_mib + row.allowance_mib
            yield Line(cells, f"at most {limit_mib} MiB", mib <= limit_mib)
            cells, _ = fit(unlimited, NO_MEMORY_LIMIT)
            yield Line(cells, "the same folder", are_same_folders(limited, unlimited))


def print_table(headings: tuple[str, ...], lines: Iterable[Line]) -> bool:
    """Prints each line as soon as it is measured. True if every target was met."""
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    all_met = True
    for line in lines:
        verdict = line.target and f"{line.target}: {'met' if line.is_met else '**missed**'}"
        print(f"| {' | '.join((*line.cells, verdict))} |", flush=True)
        all_met &= line.is_met
    return all_met


def usable_cpus() -> list[int]:
    """One hardware thread of each core comes first, so that two CPUs are two cores if possible."""
    cores: set[str] = set()
    firsts: list[int] = []
    siblings: list[int] = []
    for cpu in sorted(os.sched_getaffinity(0)):
        listing = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        core = listing.read_text() if listing.exists() else str(cpu)
        (siblings if core in cores else firsts).append(cpu)
        cores.add(core)
    return firsts + siblings


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def program_version(program: str) -> str:
    output = subprocess.check_output([program, "--version"], text=True)
    first_line = output.partition("\n")[0].strip()
    name = Path(program).name
    return first_line if name in first_line else f"{name} {first_line}"


def versions(ctrbatch: Path, rows: list[SpeedRow]) -> list[str]:
    found = [program_version(str(ctrbatch))]
    for contender in (rival.contender for row in rows for rival in row.rivals):
        if isinstance(contender, PythonPeer):
            found.append(f"{contender.name} {importlib.metadata.version(contender.name)}")
        elif isinstance(contender, FitPeer | TorchRec):
            found.append(f"{contender.name} {contender.version()}")
        elif isinstance(contender, Tool):
            found.append(program_version(contender.name.split()[0]))
    return list(dict.fromkeys(found))


def parse_arguments() -> argparse.Namespace:
    rows: list[SpeedRow | MemoryRow | SpillRow] = [*SPEED_ROWS, *MEMORY_ROWS, *SPILL_ROWS]
    ncores = {row.name: row.ncores for row in rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ctrbatch", type=Path, required=True, help="the program to measure")
    parser.add_argument("--ctrgen", type=Path, required=True, help="the generator of inputs")
    parser.add_argument("--data", type=Path, required=True, help="where inputs are kept")
    parser.add_argument(
        "--megabytes", type=float, default=DEFAULT_MEGABYTES, help="of each input (%(default)s)"
    )
    parser.add_argument("--rounds", type=int, default=5, help="runs for each median (5)")
    parser.add_argument("rows", nargs="*", metavar="ROW_NAME", help=f"of: {', '.join(ncores)}")
    arguments = parser.parse_intermixed_args()
    needs_torch = {
        row.name
        for row in SPEED_ROWS
        for rival in row.rivals
        if isinstance(rival.contender, TorchRec)
    }
    unable = set() if os.environ.get("TORCH_PYTHON") else needs_torch
    arguments.rows = arguments.rows or [name for name in ncores if name not in unable]
    if arguments.megabytes <= 0 or arguments.rounds <= 0:
        parser.error("--megabytes and --rounds must be above 0")
    for name in arguments.rows:
        if name not in ncores:
            parser.error(f"no row is named {name}; the rows are: {', '.join(ncores)}")
        if name in unable:
            parser.error(f"row {name} needs TORCH_PYTHON, the path of a Python that has torchrec")
        if ncores[name] > len(usable_cpus()):
            parser.error(f"row {name} needs {ncores[name]} CPUs; name the rows to run")
    return arguments


def run(arguments: argparse.Namespace) -> bool:
    inputs = InputCache(arguments.ctrgen.absolute(), arguments.data, arguments.megabytes)
    bench = Bench(arguments.ctrbatch.absolute(), inputs, arguments.rounds, usable_cpus())
    speed_rows = [row for row in SPEED_ROWS if row.name in arguments.rows]
    size_rows = [row for row in SIZE_ROWS if row.name in arguments.rows]
    memory_rows = [row for row in MEMORY_ROWS if row.name in arguments.rows]
    shuffle_rows = [row for row in SHUFFLE_ROWS if row.name in arguments.rows]
    spill_rows = [row for row in SPILL_ROWS if row.name in arguments.rows]

    print(f"- CPU: {cpu_name()}, {len(bench.cpus)} available")
    print(f"- Versions: {'; '.join(versions(bench.ctrbatch, speed_rows))}")
    print(f"- Inputs of {inputs.megabytes:g} MB; medians of {bench.nrounds} interleaved rounds")
    all_met = True
    if speed_rows:
        lines = (line for row in speed_rows for line in bench.measure_speed(row))
        all_met &= print_table(SPEED_HEADINGS, lines)
    if size_rows:
        all_met &= print_table(SIZE_HEADINGS, map(bench.measure_size, size_rows))
    if memory_rows:
        lines = (line for row in memory_rows for line in bench.measure_memory(row))
        all_met &= print_table(MEMORY_HEADINGS, lines)
    if shuffle_rows:
        all_met &= print_table(SHUFFLE_HEADINGS, map(bench.measure_shuffle, shuffle_rows))
    if spill_rows:
        lines = (line for row in spill_rows for line in bench.measure_spill(row))
        all_met &= print_table(SPILL_HEADINGS, lines)
    return all_met


def main() -> int:
    try:
        return 0 if run(parse_arguments()) else 1
    except (
        OSError,
        subprocess.SubprocessError,
        MeasurementError,
        importlib.metadata.PackageNotFoundError,
    ) as error:
        print(f"bench.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
