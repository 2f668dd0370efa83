"""A fit on the way gives the same rows from a file, from what it kept, and from a pipe."""

import gzip
import io
import random
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from fitted import rules
from program import assert_same_bytes, ctrbatch, read_report

FITTED = rules("user,city vocab min-count=2", "price zscore")


def make_log(nrows, last_rows=""):
    chance = random.Random(nrows)
    rows = (
        f"{chance.randrange(2)},{n},u{chance.randrange(500)},{chance.randrange(nrows)},"
        f"{chance.randrange(999) / 10}\n"
        for n in range(nrows)
    )
    data = ("click,n,user,city,price\n" + "".join(rows) + last_rows).encode()
    Path("log").write_bytes(data)
    Path("log.gz").write_bytes(gzip.compress(data, 1))
    return data


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--where", "price>20", "--shuffle"],
        ["--join", "user=users", "-c", "age quantiles=4"],
        ["--group-by", "user", "--order-by", "n", "-c", "seen ids history=city max-len=3"],
        ["--on-error", "skip-row", "--rank", "1/3", "-b", "100"],
    ],
    ids=lambda options: "".join(options[:1]),
)
def test_every_way_in_gives_the_same_bytes(options):
    data = make_log(5000, "1,2\n" if "--on-error" in options else "")
    Path("users").write_text("user,age\n" + "".join(f"u{n},{n % 70}.5\n" for n in range(400)))
    expected = ctrbatch("log", *FITTED, *options).stdout
    assert_same_bytes(ctrbatch("log.gz", *FITTED, *options).stdout, expected)
    for piped in data, gzip.compress(data):
        assert_same_bytes(ctrbatch(*FITTED, *options, stdin=piped).stdout, expected)


@pytest.mark.parametrize(("memory", "nruns"), [("1G", 2), ("4M", 4)])
def test_a_command_runs_again_only_if_its_text_does_not_fit(memory, nruns):
    make_log(150_000)
    Path("other.gz").write_bytes(Path("log.gz").read_bytes())
    command = ["--open-with", 'echo run >>runs; cat "$1"', "--memory", memory]
    run = ctrbatch("log.gz", "other.gz", *FITTED, *command, "--report", "report")
    assert Path("runs").read_text().count("run") == nruns
    assert read_report("report")["rows_read"] == 300_000
    assert_same_bytes(run.stdout, ctrbatch("log", "log", *FITTED).stdout)


def test_later_epochs_read_the_file_itself():
    make_log(3000)
    options = [*FITTED, "--epochs", "3", "--shuffle"]
    assert_same_bytes(ctrbatch("log.gz", *options).stdout, ctrbatch("log", *options).stdout)


def test_a_late_value_makes_the_fit_start_over():
    data = make_log(150_000, "1,0.5,u1,7,1.5\n")
    expected = ctrbatch("log", *FITTED)
    assert expected.table["n"][-1].as_py() == 0.5
    assert_same_bytes(ctrbatch("log.gz", *FITTED).stdout, expected.stdout)
    assert_same_bytes(ctrbatch(*FITTED, stdin=data).stdout, expected.stdout)


def test_a_pipe_is_split_into_a_directory_that_keeps_the_fit():
    data = make_log(5000)
    options = [*FITTED, "--split", "train=0.8,test=0.2"]
    ctrbatch("log", *options, "-o", "named/")
    ctrbatch(*options, "-o", "piped/", stdin=data)
    parts = [path.relative_to("named") for path in Path("named").glob("t*/*")]
    assert len(parts) == 2
    for name in [*parts, *(path.relative_to("named") for path in Path("named").rglob("*.tsv"))]:
        assert Path("piped", name).read_bytes() == Path("named", name).read_bytes()


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_binary_format_is_fitted_from_a_pipe(form):
    table = pyarrow.csv.read_csv(io.BytesIO(make_log(5000)))
    if form == "parquet":
        pq.write_table(table, "typed", row_group_size=700)
    else:
        with pyarrow.ipc.new_stream("typed", table.schema) as writer:
            writer.write_table(table, 700)
    piped = ctrbatch(*FITTED, stdin=Path("typed").read_bytes())
    assert_same_bytes(piped.stdout, ctrbatch("typed", *FITTED).stdout)


def test_faults_in_a_pipe_are_told_before_any_output():
    data = make_log(150_000, "1,2\n")
    run = ctrbatch(*FITTED, stdin=data, status=1)
    assert (":150002:" in run.stderr, run.stdout) == (True, b"")
    run = ctrbatch(*FITTED, stdin=gzip.compress(data, 1)[:-20], status=1)
    assert ("cut short" in run.stderr, run.stdout) == (True, b"")


@pytest.mark.parametrize("rule", ["vocab", "vocab order=first-seen"])
def test_interleaving_changes_no_id(rule):
    make_log(3000)
    Path("log.gz").rename("other.gz")
    make_log(4000)
    options = ["log.gz", "other.gz", *rules(f"city {rule}", "price zscore")]
    in_order, mixed = (ctrbatch(*options, *more).table for more in ([], ["--interleave", "2"]))
    order = [(name, "ascending") for name in in_order.column_names]
    assert not mixed.equals(in_order)
    assert mixed.sort_by(order).equals(in_order.sort_by(order))


def make_numbers(nrows, odd_rows=()):
    """Only numbers, so that its blocks are kept as columns. Each column needs another width."""
    chance = random.Random(nrows)

    def maybe(text):
        return "" if chance.random() < 0.2 else text

    def row(n):
        share = chance.randrange(32768) if n < 15_000 else chance.random()
        cells = [
            maybe(f"{chance.randrange(300) * 0x9E3779B1 % 2**32:08x}"),
            maybe(str(chance.randrange(-3, 2 ** (n // 2000)))),
            str(chance.randrange(50) * 2**40 + (n > 9000) * chance.randrange(2**20)),
            maybe(str(chance.randrange(100))),
            {10: "-0.0", 3500: "32768", 7001: "0.5"}.get(n) or maybe(str(share)),
            "0",
        ]
        return ",".join([str(chance.randrange(2)), *cells, "x" * 30])

    rows = [row(n) for n in range(nrows)]
    for place, odd in odd_rows:
        rows[place] = odd
    data = "".join(f"{line}\n" for line in ["click,user,count,big,small,share,none,note", *rows])
    Path("log").write_text(data)
    Path("log.gz").write_bytes(gzip.compress(data.encode(), 1))


NUMBERS = [
    *rules("user id hex vocab min-count=2", "count float clip=0: log1p", "big,small,none id"),
    *["-s", "user,count,big,small,share,none"],
]


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-c", "share float type=float64"],
        ["--id-type", "int32", "-c", "big mod=1000"],
        ["-c", "small fill=7", "-c", "big vocab", "-c", "count float logsq vocab"],
        ["-c", "user offset=auto", "-c", "small size=100 offset=auto type=int32"],
        ["--sample", "0.5", "--shuffle"],
        ["--rank", "1/3", "-b", "100"],
        ["--skip", "5000", "--limit", "7000", "--block-size", "33"],
        ["--memory", "3M"],
    ],
    ids=" ".join,
)
def test_kept_columns_give_the_bytes_of_the_text(options):
    make_numbers(20_000)
    expected = ctrbatch("log", "log", *NUMBERS, *options).stdout
    Path("other.gz").write_bytes(Path("log.gz").read_bytes())
    assert_same_bytes(ctrbatch("log.gz", "other.gz", *NUMBERS, *options).stdout, expected)


def test_faults_among_kept_columns_are_told_with_their_lines():
    make_numbers(20_000, [(7000, "1,oops,1,1,1,1,0,x"), (15_000, "1,0badf00d,1,1,1,-2,0,x")])
    options = [*NUMBERS, "-c", "share float log1p", "--on-error", "skip-row"]
    runs = [ctrbatch(name, *options, "--rejects", f"{name}.bad") for name in ("log", "log.gz")]
    assert_same_bytes(runs[1].stdout, runs[0].stdout)
    assert runs[1].table.num_rows == 19_998
    assert (
        runs[1].stderr.replace("log.gz", "log").splitlines()[:-1]
        == runs[0].stderr.splitlines()[:-1]
    )
    assert "log.gz:15002:" in runs[1].stderr
    rejects = Path("log.gz.bad").read_text()
    assert rejects.replace("log.gz", "log") == Path("log.bad").read_text()
    assert "oops" in rejects
    assert "0badf00d" in rejects


@pytest.mark.parametrize(("rule", "nruns"), [("share float", 1), ("share zscore", 2)])
def test_columns_are_kept_where_their_text_would_not_fit(rule, nruns):
    make_numbers(20_000)
    memory = 4 * Path("log").stat().st_size * 3 // 4
    Path("name").touch()
    command = ["--open-with", "echo run >>runs; cat log", "--memory", memory]
    ctrbatch("name", *NUMBERS, "-c", rule, *command)
    assert Path("runs").read_text().count("run") == nruns
