"""What the benchmark measures, and the targets. A new measurement is one more entry here."""

from dataclasses import dataclass
from math import inf

from contenders import Ctrbatch, IntoMemory, Loader, PyarrowHalves, PythonPeer, Tool
from events import EventJob, EventPeer
from fitting import CRITEO_RULES, FitAndConvert, FitOnTheWay, FitPeer, LookUp, TorchRec
from inputs import Input
from ordering import PerFile, Shuffle, ToolIntoFile
from readers import NativeReader, PythonReader, Reader

DEFAULT_MEGABYTES = 300
FLAT = 0.8  # the least speed, beside the small case, that counts as a flat time per byte

Peer = (
    Ctrbatch | Tool | PythonPeer | PyarrowHalves | Reader | FitPeer | TorchRec | Loader | EventPeer
)


@dataclass(frozen=True)
class Rival:
    contender: Peer
    min_ratio: float | None = None  # the subject's speed over the rival's; None sets no target
    share: float | None = None  # of --megabytes, where a slow rival gets less than the subject
    input: Input | None = None  # in place of the row's
    note: str = ""  # says what differs in that input
    max_cost: float | None = None  # the subject's time over the rival's; inf only shows it


@dataclass(frozen=True)
class SpeedRow:
    name: str
    input: Input
    subject: (
        Ctrbatch
        | IntoMemory
        | FitAndConvert
        | FitOnTheWay
        | LookUp
        | Shuffle
        | PerFile
        | Loader
        | EventJob
    )
    rivals: tuple[Rival, ...] = ()
    ncores: int = 1
    max_rounds: int | None = None  # for slow rivals that need the whole input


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
    parquet: str = ""  # see Input
    options: tuple[str, ...] = ()  # likewise


@dataclass(frozen=True)
class MemoryCase:
    name: str
    from_pipe: bool = False
    slow_consumer: bool = False
    max_rounds: int | None = None


@dataclass(frozen=True)
class SpillRow:
    """The ids and the budget are those at DEFAULT_MEGABYTES, and shrink with --megabytes."""

    name: str
    nids: int
    budget_mib: int
    allowance_mib: int  # of peak RSS above the budget
    ncores: int = 2


@dataclass(frozen=True)
class ServeRow:
    name: str
    max_ratios: tuple[tuple[int, float], ...]  # rows a request, and a row's cost over one in bulk


@dataclass(frozen=True)
class OpenRow:
    name: str
    few_ids: int
    many_ids: int  # at DEFAULT_MEGABYTES; it shrinks with --megabytes
    max_ratio: float


@dataclass(frozen=True)
class ShuffleRow:
    name: str  # also that of its speed row
    subject: Shuffle
    allowance_mib: int = 48  # of peak RSS above the budget


@dataclass(frozen=True)
class GroupingRow:
    name: str
    memory: str
    limit_mib: int
    max_growth: float  # of the time, for ten times the events


@dataclass(frozen=True)
class StartRow:
    name: str
    formats: tuple[str, ...]
    nlines: int
    limit_ms: float


@dataclass(frozen=True)
class SerialCase:
    name: str  # of its input
    input: Input
    subject: Ctrbatch
    writes_folder: bool = False


@dataclass(frozen=True)
class SerialRow:
    name: str
    cases: tuple[SerialCase, ...]
    limit_share: float
    ncores: int = 2


CRITEO = Input("criteo")
LARGE_GZIPS = Input("criteo", gzipped=True, nfiles=4)
SMALL_GZIPS = Input("criteo", gzipped=True, nfiles=200)
BARE_INFLATE = Rival(Tool("igzip -d -c"), min_ratio=1.4)
PYARROW, POLARS, DUCKDB = PythonPeer("pyarrow"), PythonPeer("polars"), PythonPeer("duckdb")
JSON_RIVALS = tuple(Rival(peer, min_ratio=5, share=1 / 3) for peer in (DUCKDB, POLARS, PYARROW))
FIT_RIVALS = (Rival(FitPeer("polars"), min_ratio=4), Rival(FitPeer("duckdb"), min_ratio=4))

SPLIT_READER = NativeReader("our CTRReader-style C++", "split_reader")
STRTOULL = NativeReader("our strtoull loop", "strtoull_reader")
DMLC = NativeReader("dmlc-core", "dmlc_reader", "libdmlc-dev")
SLOT_READER = PythonReader("our PaddleRec-style Python", "slot_reader.py", "numpy")
PADDLE = PythonReader("Paddle's QueueDataset", "paddle_reader.py", "paddlepaddle", "PADDLE_PYTHON")
VW = PythonReader("vw --noop", "vw_reader.py", "vowpal-wabbit-next")

# The first rival of each is the fastest.
FORMAT_RIVALS = {
    "criteo": (Rival(PYARROW, 10), Rival(POLARS, 10), Rival(DUCKDB, 10, share=1 / 3)),
    "csv": (Rival(PYARROW, 3.5), Rival(POLARS, 3.5), Rival(DUCKDB, 3.5, share=1 / 3)),
    "svm": (Rival(SPLIT_READER, share=1 / 9),),
    "slot": (Rival(SLOT_READER, share=0.05),),
    "multislot": (Rival(STRTOULL, share=1 / 3), Rival(PADDLE, share=1 / 9)),
    "libsvm": (Rival(DMLC),),
    "libffm": (Rival(DMLC),),
    "vw": (Rival(VW, 3, share=1 / 3),),
}

# No well-known library reads these, so their bytes a second are held to pyarrow's on Criteo.
YARDSTICKS = {
    name: (Rival(PYARROW, times, input=Input("criteo", share=1 / 3), note="on Criteo"),)
    for name, times in {"svm": 8, "slot": 5, "multislot": 4, "libsvm": 4.5, "libffm": 4.5}.items()
}

REAL_FILES = {
    "criteo": "criteo_kaggle.tsv",
    "csv": "avazu.csv",
    "slot": "criteo_slot_feasign_80.txt",
    "multislot": "multislot_criteo_80_derived.txt",
    "libsvm": "agaricus_train.libsvm",
    "libffm": "criteo_small.ffm",
}


def confirming_row(name: str, source: Input, *others: Rival) -> SpeedRow:
    """A format's row again on other text: beside its fastest rival, and with no target."""
    fastest = FORMAT_RIVALS[source.format][0]
    rival = Rival(fastest.contender, share=(fastest.share or 1) / 3)
    return SpeedRow(name, source, Ctrbatch(), (rival, *others))


CONFIRMING_ROWS = (
    *(confirming_row(f"real-{name}", Input(name, real=file)) for name, file in REAL_FILES.items()),
    SpeedRow(
        "real-svm",
        Input("svm", real="slot_dnn_300slots_10.txt"),
        Ctrbatch(),
        (Rival(Ctrbatch(), input=Input("svm"), note="generated"),),
    ),
    *(
        confirming_row(
            f"unordered-{name}",
            Input(name, options=("--shuffle",)),
            Rival(Ctrbatch(), input=Input(name), note="in order"),
        )
        for name in ("slot", "libffm")
    ),
)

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

HASHED = ("-c", "C* id hash=xxh3 mod=1000000")
PARQUET = Input("criteo", parquet="pyarrow")
LAKE_ROWS = (
    SpeedRow("lake-hash", PARQUET, Ctrbatch(options=HASHED), (Rival(FitPeer("polars hash"), 2),)),
    SpeedRow(
        "lake-vocab",
        PARQUET,
        FitAndConvert(times_fit=False),
        (Rival(FitPeer("polars fitted"), 8),),
        max_rounds=3,
    ),
    SpeedRow("lake-fit", PARQUET, FitAndConvert(), (Rival(FitPeer("polars"), 8),), max_rounds=3),
    SpeedRow(
        "lake-columns",
        PARQUET,
        Ctrbatch(options=("-s", "I2,C4", "--no-label")),
        (Rival(Ctrbatch(), 5),),
    ),
    SpeedRow(
        "lake-threads", PARQUET, Ctrbatch(2, HASHED), (Rival(Ctrbatch(1, HASHED), 1.7),), ncores=2
    ),
)

EVENTS = Input("events")
EVENT_ROWS = (
    SpeedRow(
        "histories",
        EVENTS,
        EventJob("history"),
        tuple(Rival(EventPeer(name, "history"), 5) for name in ("duckdb", "polars")),
        max_rounds=3,
    ),
    SpeedRow(
        "join",
        EVENTS,
        EventJob("join"),
        (Rival(EventPeer("polars", "join"), 2), Rival(EventPeer("duckdb", "join"))),
    ),
)
GROUPING_ROWS = (GroupingRow("histories-memory", "16M", limit_mib=96, max_growth=12),)
JOB_ROW = SpeedRow(
    "job",
    Input("criteo", gzipped=True),
    FitOnTheWay(),
    (Rival(FitPeer("polars parquet"), 5),),
    max_rounds=3,
)
REAL_JOB_ROW = SpeedRow(
    "real-job",
    Input("criteo", gzipped=True, real=REAL_FILES["criteo"]),
    FitOnTheWay(),
    (Rival(FitPeer("polars parquet")),),
    max_rounds=3,
)

# Each step of a job, and the most time that it may take, in bare parses.
STEPS = {
    "vocab": (Ctrbatch(options=CRITEO_RULES), 5),
    "hash": (Ctrbatch(options=HASHED), 2.5),
    "parquet": (Ctrbatch(options=("-t", "parquet")), 5),
    "tfrecord": (Ctrbatch(options=("-t", "tfrecord")), 5),
    "multislot": (Ctrbatch(options=("--preset", "paddle-criteo", "-t", "multislot")), 7),
    "schema": (Ctrbatch(verb="schema"), 2.5),
}
STEP_ROWS = tuple(
    SpeedRow(
        f"{prefix}-{name}",
        source,
        subject,
        (Rival(Ctrbatch(), max_cost=cost if has_target else inf),),
    )
    for prefix, source, has_target in (
        ("step", CRITEO, True),
        ("real-step", Input("criteo", real=REAL_FILES["criteo"]), False),
    )
    for name, (subject, cost) in STEPS.items()
)

SPEED_ROWS = (
    JOB_ROW,
    REAL_JOB_ROW,
    *STEP_ROWS,
    *(
        SpeedRow(name, Input(name), Ctrbatch(), (*YARDSTICKS.get(name, ()), *rivals))
        for name, rivals in FORMAT_RIVALS.items()
    ),
    *(
        SpeedRow(name, Input(text), Ctrbatch(), JSON_RIVALS)
        for name, text in {"jsonl": "jsonl", "jsonl-nested": "nested"}.items()
    ),
    SpeedRow("into-memory", CRITEO, IntoMemory(threads=2), (Rival(PyarrowHalves(), 4),), ncores=2),
    SpeedRow(
        "portable",
        CRITEO,
        Ctrbatch(environment={"CTRBATCH_ISA": "portable"}),
        (Rival(PYARROW, 3),),
    ),
    SpeedRow(
        "gzip",
        Input("criteo", gzipped=True),
        Ctrbatch(threads=2),
        (Rival(Tool("igzip -d -c"), 0.9),),
        ncores=2,
    ),
    SpeedRow("threads", CRITEO, Ctrbatch(threads=2), (Rival(Ctrbatch(threads=1), 1.7),), ncores=2),
    SpeedRow(
        "small-batches",
        CRITEO,
        Ctrbatch(options=("-b", "32")),
        (Rival(Ctrbatch(options=("-b", "4096")), 0.5),),
    ),
    SpeedRow("flat-size", Input("criteo", share=10), Ctrbatch(), (Rival(Ctrbatch(), FLAT, 0.1),)),
    SpeedRow(
        "1000-slots",
        Input("svm", options=("--slots", "1000")),
        Ctrbatch(),
        (Rival(Ctrbatch(), FLAT, input=Input("svm", options=("--slots", "10")), note="10 slots"),),
    ),
    *(
        SpeedRow(row.name, CRITEO, row.subject, (Rival(row.rival, 3, share=1 / 3),))
        for row in SIZE_ROWS
    ),
    SpeedRow("fit", CRITEO, FitAndConvert(), FIT_RIVALS, max_rounds=3),
    SpeedRow(
        "fit-torchrec",
        Input("criteo", share=0.2),
        FitAndConvert(writes_npy=True),
        (Rival(TorchRec(), min_ratio=50),),
        max_rounds=3,
    ),
    # At the default size these are 100 million ids, and the repeats of some, at 11 bytes a row.
    SpeedRow(
        "large-vocabulary",
        Input("distinct", share=4.19),
        LookUp(),
        (Rival(Ctrbatch(), max_cost=inf),),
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
    *LAKE_ROWS,
    *EVENT_ROWS,
    SpeedRow(
        "python-reader",
        CRITEO,
        Loader("ctrbatch.Reader", needs_torch=False),
        (Rival(Ctrbatch(options=("-b", "4096")), 0.8),),
    ),
    SpeedRow(
        "python-tensors",
        PARQUET,
        Loader("ctrbatch.torch.Dataset"),
        (Rival(Loader("pyarrow"), 3),),
        max_rounds=3,
    ),
    *CONFIRMING_ROWS,
)

START_ROWS = (StartRow("ten-lines", ("criteo", "csv", "svm"), nlines=10, limit_ms=5),)

SERIAL_CASES = (
    *(SerialCase(name, Input(name), Ctrbatch(2)) for name in ("criteo", "csv", "svm")),
    SerialCase("criteo, BGZF", Input("criteo", bgzf=True), Ctrbatch(2)),
    SerialCase("criteo, Parquet", PARQUET, Ctrbatch(2, HASHED)),
    SerialCase("criteo", CRITEO, Ctrbatch(2, CRITEO_RULES, verb="fit"), writes_folder=True),
    SerialCase("criteo", CRITEO, Ctrbatch(2, ("-t", "parquet", "--shards", "8")), True),
)
SERIAL_ROWS = (SerialRow("serial", SERIAL_CASES, limit_share=0.02),)

SPILL_ROWS = (SpillRow("fit-memory", nids=50_000_000, budget_mib=512, allowance_mib=64),)

MEMORY_ROWS = (
    MemoryRow("memory-criteo", "criteo", Ctrbatch(threads=2), limit_mib=48),
    MemoryRow("memory-svm", "svm", Ctrbatch(threads=2), limit_mib=48),
    MemoryRow("memory-1000-slots", "svm", Ctrbatch(), 64, ncores=1, options=("--slots", "1000")),
    MemoryRow("memory-lake", "criteo", Ctrbatch(2, HASHED), limit_mib=128, parquet="one-group"),
    MemoryRow("memory-lake-duckdb", "criteo", Ctrbatch(2, HASHED), limit_mib=128, parquet="duckdb"),
)

# Every memory row is measured in each of these.
MEMORY_CASES = (
    MemoryCase("file"),
    MemoryCase("from a pipe", from_pipe=True),
    MemoryCase("slow consumer", slow_consumer=True, max_rounds=3),
)

Row = (
    SpeedRow
    | StartRow
    | SerialRow
    | SizeRow
    | MemoryRow
    | ShuffleRow
    | SpillRow
    | ServeRow
    | OpenRow
    | GroupingRow
)
ROWS: tuple[Row, ...] = (
    *SPEED_ROWS,
    *START_ROWS,
    *SERIAL_ROWS,
    *SIZE_ROWS,
    *MEMORY_ROWS,
    *SHUFFLE_ROWS,
    *SPILL_ROWS,
    *GROUPING_ROWS,
    ServeRow("serve", ((1, 10), (500, 1.5))),
    OpenRow("serve-open", 1000, 10_000_000, 3),
)
