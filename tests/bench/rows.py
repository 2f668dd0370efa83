"""What the benchmark measures, and the targets. A new measurement is one more entry here."""

from dataclasses import dataclass

from contenders import Ctrbatch, PythonPeer, Tool
from fitting import FitAndConvert, FitPeer, TorchRec
from inputs import Input
from ordering import PerFile, Shuffle, ToolIntoFile

DEFAULT_MEGABYTES = 300


@dataclass(frozen=True)
class Rival:
    contender: Ctrbatch | Tool | PythonPeer | FitPeer | TorchRec
    min_ratio: float | None = None  # the subject's speed over the rival's; None sets no target


@dataclass(frozen=True)
class SpeedRow:
    name: str
    input: Input
    subject: Ctrbatch | FitAndConvert | Shuffle | PerFile
    rivals: tuple[Rival, ...] = ()
    ncores: int = 1


@dataclass(frozen=True)
class SizeRow:
    name: str  # that of the speed row whose outputs it compares
    input: Input
    subject: Ctrbatch
    rival: PythonPeer
    max_ratio: float  # the subject's size over the rival's


@dataclass(frozen=True)
class MemoryRow:
    name: str
    format: str
    subject: Ctrbatch
    limit_mib: float
    ncores: int = 2


@dataclass(frozen=True)
class MemoryCase:
    name: str
    share: float = 1.0  # of --megabytes
    from_pipe: bool = False
    slow_consumer: bool = False


@dataclass(frozen=True)
class SpillRow:
    """The ids and the budget are those at DEFAULT_MEGABYTES, and shrink with --megabytes."""

    name: str
    nids: int
    budget_mib: int
    allowance_mib: int  # of peak RSS above the budget
    ncores: int = 2


@dataclass(frozen=True)
class ShuffleRow:
    name: str  # also that of its speed row
    subject: Shuffle
    allowance_mib: int = 48  # of peak RSS above the budget


CRITEO = Input("criteo")
LARGE_GZIPS = Input("criteo", gzipped=True, nfiles=4)
SMALL_GZIPS = Input("criteo", gzipped=True, nfiles=200)
BARE_INFLATE = Rival(Tool("igzip -d -c"), min_ratio=1.4)
PYARROW, POLARS, DUCKDB = PythonPeer("pyarrow"), PythonPeer("polars"), PythonPeer("duckdb")
FIT_RIVALS = (Rival(FitPeer("polars"), min_ratio=4), Rival(FitPeer("duckdb"), min_ratio=4))

SIZE_ROWS = tuple(
    SizeRow(
        f"parquet-{codec}",
        CRITEO,
        Ctrbatch(options=("-t", "parquet", "--compress", codec)),
        PythonPeer("polars", codec),
        max_ratio=1.1,
    )
    for codec in ("zstd", "snappy")
)

SHUFFLE_ROWS = (ShuffleRow("shuffle", Shuffle()), ShuffleRow("shuffle-threads", Shuffle(threads=2)))

SPEED_ROWS = (
    SpeedRow(
        "criteo",
        CRITEO,
        Ctrbatch(),
        (Rival(PYARROW, min_ratio=5), Rival(POLARS), Rival(DUCKDB), Rival(Tool("wc -l"))),
    ),
    SpeedRow(
        "portable", CRITEO, Ctrbatch(environment={"CTRBATCH_ISA": "portable"}), (Rival(PYARROW),)
    ),
    SpeedRow("csv", Input("csv"), Ctrbatch(), (Rival(PYARROW), Rival(POLARS))),
    SpeedRow("svm", Input("svm"), Ctrbatch()),
    SpeedRow("slot", Input("slot"), Ctrbatch()),
    SpeedRow("multislot", Input("multislot"), Ctrbatch()),
    SpeedRow("libsvm", Input("libsvm"), Ctrbatch()),
    SpeedRow("libffm", Input("libffm"), Ctrbatch()),
    SpeedRow(
        "gzip",
        Input("criteo", gzipped=True),
        Ctrbatch(threads=2),
        (Rival(Tool("igzip -d -c")),),
        ncores=2,
    ),
    SpeedRow("threads", CRITEO, Ctrbatch(threads=2), (Rival(Ctrbatch(threads=1)),), ncores=2),
    SpeedRow(
        "small-batches",
        CRITEO,
        Ctrbatch(options=("-b", "32")),
        (Rival(Ctrbatch(options=("-b", "4096"))),),
    ),
    *(SpeedRow(row.name, CRITEO, row.subject, (Rival(row.rival, 3),)) for row in SIZE_ROWS),
    SpeedRow("fit", CRITEO, FitAndConvert(), FIT_RIVALS),
    SpeedRow("fit-threads", CRITEO, FitAndConvert(threads=2), FIT_RIVALS, ncores=2),
    SpeedRow(
        "fit-torchrec",
        Input("criteo", share=0.2),
        FitAndConvert(writes_npy=True),
        (Rival(TorchRec(), min_ratio=50),),
    ),
    SpeedRow("stats", CRITEO, Ctrbatch(verb="stats"), (Rival(Ctrbatch(), min_ratio=1 / 3),)),
    *(
        SpeedRow(
            row.name,
            CRITEO,
            row.subject,
            (Rival(Ctrbatch(row.subject.threads), min_ratio=1 / 4),),
            ncores=row.subject.threads,
        )
        for row in SHUFFLE_ROWS
    ),
    SpeedRow(
        "interleave",
        LARGE_GZIPS,
        Ctrbatch(2, ("--interleave", "4")),
        (BARE_INFLATE, Rival(Ctrbatch(threads=2))),
        ncores=2,
    ),
    SpeedRow(
        "per-file",
        LARGE_GZIPS,
        PerFile(threads=2),
        (BARE_INFLATE, Rival(ToolIntoFile("igzip -d -c >FILE"))),
        ncores=2,
    ),
    SpeedRow("read-ahead", SMALL_GZIPS, Ctrbatch(threads=2), (BARE_INFLATE,), ncores=2),
    SpeedRow("rank", CRITEO, Ctrbatch(options=("--rank", "0/8")), (Rival(Ctrbatch()),)),
)

SPILL_ROWS = (SpillRow("fit-memory", nids=50_000_000, budget_mib=512, allowance_mib=64),)

MEMORY_ROWS = (
    MemoryRow("memory-criteo", "criteo", Ctrbatch(threads=2), limit_mib=48),
    MemoryRow("memory-svm", "svm", Ctrbatch(threads=2), limit_mib=48),
)

# Every memory row is measured in each of these.
MEMORY_CASES = (
    MemoryCase("file", share=0.25),
    MemoryCase("file"),
    MemoryCase("from a pipe", from_pipe=True),
    MemoryCase("slow consumer", slow_consumer=True),
)
