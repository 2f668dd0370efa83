"""Turns each kind of row into the lines of its table."""

import hashlib
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from pathlib import Path

from contenders import (
    Ctrbatch,
    Loader,
    PyarrowHalves,
    Tool,
    measure_usage,
    package_version,
    peak_rss_mib,
    program_version,
)
from events import EventJob, EventPeer, require_same_rows
from fitting import (
    FitAndConvert,
    FitOnTheWay,
    FitPeer,
    TorchRec,
    are_same_folders,
    measure_fit,
    require_same_result,
    scratch_beside,
)
from inputs import Input, InputCache, InputFile, Unavailable
from overheads import seconds_to_exit, serial_shares
from readers import Reader, require_same_values, time_reader
from results import Line, Ratio
from rows import (
    CRITEO,
    DEFAULT_MEGABYTES,
    EVENTS,
    MEMORY_CASES,
    GroupingRow,
    MemoryCase,
    MemoryRow,
    Peer,
    Rival,
    SerialCase,
    SerialRow,
    ShuffleRow,
    SizeRow,
    SpeedRow,
    SpillRow,
    StartRow,
)

NO_MEMORY_LIMIT = "1000G"
STARTS_PER_ROUND = 20
CHECKED_EVENTS = 20_000


def rival_input(row: SpeedRow, rival: Rival) -> Input:
    return rival.input or replace(row.input, share=rival.share or row.input.share)


def memory_input(row: MemoryRow, case: MemoryCase) -> Input:
    return Input(row.format, options=row.options, parquet=row.parquet)


def spill_size(row: SpillRow, megabytes: float) -> tuple[int, int, Input]:
    """The number of ids, the budget in MiB, and the input."""
    scale = min(1, megabytes / DEFAULT_MEGABYTES)
    nids, budget_mib = max(1, round(row.nids * scale)), max(1, round(row.budget_mib * scale))
    # After each seven new ids, ctrgen repeats an earlier one.
    return nids, budget_mib, Input("distinct", nrows=nids + nids // 7)


@dataclass(frozen=True)
class Bench:
    ctrbatch: Path
    programs: Path
    inputs: InputCache
    nrounds: int
    cpus: list[int]

    def pin(self, ncores: int) -> None:
        """Children inherit this process's cores."""
        os.sched_setaffinity(0, self.cpus[:ncores])

    def rounds(self, limit: int | None = None) -> range:
        return range(min(self.nrounds, limit or self.nrounds))

    def load(self, wanted: Input) -> InputFile:
        """Reads the input once, so that the first contender does not pay for the disk."""
        source = self.inputs.get(wanted)
        subprocess.run(["cat", *source.files], stdout=subprocess.DEVNULL, check=True)
        return source

    def version(self, peer: Peer) -> str:
        """Raises Unavailable if the peer is not installed."""
        if isinstance(peer, Ctrbatch):
            return program_version(str(self.ctrbatch))
        if isinstance(peer, Tool):
            return program_version(peer.name.split()[0])
        if isinstance(peer, Reader):
            return peer.version(self.programs)
        if isinstance(peer, Loader):
            return package_version(peer.name, peer.python)
        if isinstance(peer, TorchRec):
            return package_version(peer.name, os.environ.get("TORCH_PYTHON", ""))
        return package_version(
            "pyarrow" if isinstance(peer, PyarrowHalves) else peer.name.split()[0]
        )

    def check_once(self, code: Path, facts: tuple[object, ...], check: Callable[[], None]) -> None:
        """A check that has passed stands until the peer's code, or one of the facts, changes."""
        digest = hashlib.sha256(code.read_bytes() + repr(facts).encode()).hexdigest()
        passed = self.inputs.folder / "checked" / digest
        if not passed.exists():
            check()
            passed.parent.mkdir(exist_ok=True)
            passed.touch()

    def checked_timer(self, row: SpeedRow, peer: Peer, source: InputFile) -> Callable[[], float]:
        facts = (peer, self.version(peer), source.path.name)
        if isinstance(peer, Reader):
            command = peer.command(self.programs)
            check = partial(require_same_values, command, self.ctrbatch, source)
            self.check_once(Path(command[-1]), facts, check)
            return partial(time_reader, command, source)
        if isinstance(row.subject, FitAndConvert | FitOnTheWay) and isinstance(peer, FitPeer):
            check = partial(require_same_result, row.subject, peer, self.ctrbatch, source)
            self.check_once(Path(__file__).with_name("fit_peers.py"), facts, check)
        if isinstance(peer, EventPeer):
            sample = self.inputs.get(Input("events", nrows=CHECKED_EVENTS))
            check = partial(require_same_rows, peer, self.ctrbatch, sample)
            self.check_once(Path(__file__).with_name("event_peers.py"), facts, check)
        return partial(peer.seconds, self.ctrbatch, source)

    def prepare_speed(
        self, row: SpeedRow
    ) -> Iterator[tuple[Rival, InputFile, Callable[[], float] | Unavailable]]:
        for rival in row.rivals:
            source = self.load(rival_input(row, rival))
            try:
                yield rival, source, self.checked_timer(row, rival.contender, source)
            except Unavailable as reason:
                yield rival, source, reason

    def measure_speed(self, row: SpeedRow) -> Iterator[Line]:
        source = self.load(row.input)
        rivals = list(self.prepare_speed(row))
        self.pin(row.ncores)
        timers: list[Callable[[], float]] = [partial(row.subject.seconds, self.ctrbatch, source)]
        timers += [timer for _, _, timer in rivals if callable(timer)]
        rounds = [[timer() for timer in timers] for _ in self.rounds(row.max_rounds)]
        medians = map(statistics.median, zip(*rounds, strict=True))

        def label(name: str, text: InputFile, note: str = "") -> str:
            megabytes = text.text_nbytes / 1e6
            is_usual = abs(megabytes / self.inputs.megabytes - 1) < 0.1
            notes = filter(
                None, [note, "" if is_usual else f"on {megabytes:,.{int(megabytes < 10)}f} MB"]
            )
            return ", ".join([f"`{name}`", *notes])

        own_speed = source.text_nbytes / 1e6 / next(medians)
        own = (row.name, str(row.ncores), label(row.subject.name, source), f"{own_speed:,.0f}")
        for rival, text, timer in rivals:
            cells = (*own, label(rival.contender.name, text, rival.note))
            if isinstance(timer, Unavailable):
                yield Line(cells, f"not measured: {timer}", None)
                continue
            speed = text.text_nbytes / 1e6 / next(medians)
            ratio = own_speed / speed
            shown = f"{1 / ratio:.2f}x its time" if rival.max_cost else f"{ratio:.2f}x"
            figures = (f"{speed:,.{1 if speed < 100 else 0}f}", shown)
            line = Line((*cells, *figures), version=self.version(rival.contender))
            if rival.max_cost and isfinite(rival.max_cost):
                line.target = f"at most {rival.max_cost:g}x"
                line.is_met = 1 / ratio <= rival.max_cost
            elif rival.min_ratio:
                line.target = f"at least {rival.min_ratio:.3g}x"
                line.is_met = ratio >= rival.min_ratio
                name = " ".join(filter(None, [rival.contender.name, rival.note]))
                line.ratio = Ratio(name, round(ratio, 2), round(own_speed))
            yield line

    def measure_start(self, row: StartRow) -> Iterator[Line]:
        self.pin(len(self.cpus))
        for name in row.formats:
            source = self.load(Input(name, nrows=row.nlines))
            command = [str(self.ctrbatch), "-q", str(source.path)]
            nstarts = self.nrounds * STARTS_PER_ROUND
            ms = 1e3 * statistics.median(seconds_to_exit(command) for _ in range(nstarts))
            cells = (row.name, "`ctrbatch`", name, f"{ms:.2f}")
            yield Line(cells, f"under {row.limit_ms:g} ms", ms < row.limit_ms)

    def serial_shares(self, case: SerialCase, source: InputFile) -> list[float]:
        with scratch_beside(source) as scratch:
            command = case.subject.command(self.ctrbatch, str(source.path))
            output = ["-o", f"{scratch}/out/"] if case.writes_folder else []
            return serial_shares([*command, *output], self.programs)

    def measure_serial(self, row: SerialRow) -> Iterator[Line]:
        self.pin(row.ncores)
        for case in row.cases:
            source = self.load(case.input)
            rounds = sorted(self.serial_shares(case, source) for _ in self.rounds())
            share, *parts = rounds[len(rounds) // 2]
            command = case.subject.name + " -o DIR/" * case.writes_folder
            cells = (
                row.name,
                f"`{command}`",
                case.name,
                *(f"{one:.1%}" for one in (*parts, share)),
            )
            yield Line(cells, f"under {row.limit_share:.0%}", share < row.limit_share)

    def measure_size(self, row: SizeRow) -> Iterator[Line]:
        package_version(row.rival.name)
        source = self.load(row.input)
        own_mb = row.subject.output_nbytes(self.ctrbatch, source) / 1e6
        rival_mb = row.rival.output_nbytes(source) / 1e6
        ratio = own_mb / rival_mb
        own = (row.name, f"`{row.subject.name}`", f"{own_mb:,.1f}")
        cells = (*own, f"`{row.rival.name}`", f"{rival_mb:,.1f}", f"{ratio:.3f}x")
        yield Line(cells, f"at most {row.max_ratio:g}x", ratio <= row.max_ratio)

    def measure_memory(self, row: MemoryRow) -> Iterator[Line]:
        self.pin(row.ncores)
        for case in MEMORY_CASES:
            source = self.load(memory_input(row, case))
            mib = statistics.median(
                peak_rss_mib(
                    row.subject,
                    self.ctrbatch,
                    source,
                    from_pipe=case.from_pipe,
                    slow_consumer=case.slow_consumer,
                )
                for _ in self.rounds(case.max_rounds)
            )
            megabytes = f"{source.text_nbytes / 1e6:,.0f}"
            cells = (row.name, f"`{row.subject.name}`", case.name, megabytes, f"{mib:.1f}")
            yield Line(cells, f"under {row.limit_mib:g} MiB", mib < row.limit_mib)

    def measure_shuffle(self, row: ShuffleRow) -> Iterator[Line]:
        source = self.load(CRITEO)
        self.pin(row.subject.threads)
        usages = [row.subject.usage(self.ctrbatch, source) for _ in range(self.nrounds)]
        mib = statistics.median(usage.peak_rss_mib for usage in usages)
        spilled_mb = statistics.median(usage.stored_nbytes for usage in usages) / 1e6
        budget_mib = row.subject.budget_mib(source)
        limit_mib = budget_mib + row.allowance_mib
        sizes = (f"{source.text_nbytes / 1e6:,.0f}", f"{budget_mib}M", f"{spilled_mb:,.0f}")
        yield Line((row.name, *sizes, f"{mib:.1f}"), f"at most {limit_mib} MiB", mib <= limit_mib)

    def measure_spill(self, row: SpillRow) -> Iterator[Line]:
        nids, budget_mib, wanted = spill_size(row, self.inputs.megabytes)
        source = self.load(wanted)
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
            yield Line(cells, "the same directory", are_same_folders(limited, unlimited))

    def measure_grouping(self, row: GroupingRow) -> Iterator[Line]:
        usual, tenfold = self.load(EVENTS), self.load(replace(EVENTS, share=10))
        job = EventJob("history", row.memory)
        self.pin(1)

        def figures(source: InputFile) -> tuple[tuple[str, ...], float, float]:
            seconds = statistics.median(job.seconds(self.ctrbatch, source) for _ in self.rounds(3))
            mib = measure_usage(job.on(source), self.ctrbatch, source).peak_rss_mib
            megabytes = f"{source.text_nbytes / 1e6:,.0f}"
            return (row.name, megabytes, row.memory, f"{seconds:.2f}", f"{mib:.1f}"), seconds, mib

        cells, seconds, mib = figures(usual)
        digests = {own.digest(self.ctrbatch, usual) for own in (job, EventJob("history"))}
        target = f"at most {row.limit_mib} MiB, and the bytes of a run in memory"
        yield Line(cells, target, mib <= row.limit_mib and len(digests) == 1)
        cells, longer, mib = figures(tenfold)
        target = f"at most {row.limit_mib} MiB, and {row.max_growth:g} times as long"
        yield Line(cells, target, mib <= row.limit_mib and longer <= row.max_growth * seconds)
