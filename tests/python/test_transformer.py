"""The transformer gives a request exactly the values that a conversion gives the same rows."""

import csv
import datetime
import io
import json
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctrbatch
import numpy as np
import pyarrow as pa
import pytest

from program import CTRBATCH, ROOT
from program import ctrbatch as run

SAMPLES = ROOT / "samples"
NSEEDS = 20 * int(os.environ.get("PROPERTY_ROUNDS", "1"))


def plain(values):
    """Lists that compare equal even where they hold a NaN or an absent time."""
    return json.loads(
        json.dumps(values, default=lambda time: time.replace(tzinfo=None).isoformat()).replace(
            "NaN", '"nan"'
        )
    )


def rows_of(batch):
    columns = [plain(column.tolist()) for column in batch.values()]
    return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]


def converted(*arguments):
    return plain(run(*arguments, "-q").table.to_pylist())


def write_json(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def csv_lines(rows, names):
    out = io.StringIO()
    cells = (
        [json.dumps(v) if isinstance(v, list) else v for v in map(row.get, names)] for row in rows
    )
    csv.writer(out, lineterminator="\n").writerows(cells)
    return out.getvalue()


# ---- Random rules and rows ----

# For each field, rules of which one is drawn.
RULES = {
    "click": ["label", "label above=0"],
    "user": ["id vocab keys=text", "id hash=xxh3 mod=97 offset=auto", "id hash=murmur3 prefix=u"],
    "age": ["float log1p", "float zscore", "float bins=20,40 fill=30", "id size=90 fill=0"],
    "tags": [
        "ids vocab keys=text",
        "ids hash=xxh32 mod=11 max-len=2 pad=left",
        "ids vocab keys=text min-count=9 fill=0 max-len=3 keep=last",
    ],
    "item": ["id", "id vocab min-count=2 offset=auto", "id mod=7 type=int32", "id vocab fill=1"],
    "price": [
        "float fill=nan",
        "float log=0",  # it refuses a 0 and an absent value
        "float quantiles=4 vocab",
        "float minmax type=float64",
        "float fill=error",
    ],
    "ts": ["time", "time part=hour zone=+08:00", "time part=weekday vocab"],
    "note": ["text", "skip", "id hash=farm hash-empty"],
    "vector": ["floats dim=2", "floats clip=0:1", "floats max-len=1 pad"],
    "shop": ["id vocab keys=text", "id hash=xxh3 mod=5"],
    "colours": ["ids mod=3", "ids vocab fill=0"],
}
MADE = [
    "u id from=user hash=xxh3",
    "pair id cross=u,shop mod=101",
    "ntags id from=tags length",
    "p float from=price clip=1:9 group=dense",
    "a float from=age scale=0:90 group=dense",
]
# The fields that each history's events need.
HISTORIES = {
    "item": ["item"],
    "shop": ["item"],
    "pair": ["user", "item"],
    "price": ["price"],
    "click": ["click"],
    "ts": ["ts"],
}
LISTS = "tags", "vector", "colours"
USERS_OWN = "user", "age", "tags"


def draw_rules(generator):
    rules = [f"{name} {generator.choice(choices)}" for name, choices in RULES.items()]
    rules = [rule + " split=[]" * (rule.split()[0] in LISTS) for rule in rules]
    sources = generator.sample(sorted(HISTORIES), generator.randrange(4))
    for source in sources:
        padding = generator.choice(["", " pad", " pad=left"])
        rules.append(f"h_{source} history={source} max-len={generator.randint(1, 4)}{padding}")
        rules.append(f"n_{source} id from=h_{source} length")
    if "item" in sources:
        rules.append("seen ids cross=h_item,item mod=13")
    return [*rules[: len(RULES)], *MADE, *rules[len(RULES) :]], sources


def draw_rows(generator, nusers):
    """Each user's rows come together, and in the order of their times."""

    def sometimes(value):
        return None if generator.random() < 0.15 else value

    rows = []
    for _ in range(nusers):
        own = {
            "user": f"u{generator.randrange(12)}",
            "age": sometimes(generator.randrange(90)),
            "tags": sometimes(
                generator.choices(["a", "b c", "é", "x,y"], k=generator.randint(1, 4))
            ),
        }
        session = len(rows)
        for _ in range(generator.randint(1, 9)):
            time = datetime.datetime(2024, 3, 1) + datetime.timedelta(hours=5 * len(rows))
            row = own | {
                "session": session,
                "row": len(rows),
                "click": generator.randrange(2),
                "item": sometimes(generator.randrange(25)),
                "price": sometimes(generator.randrange(40) / 4),
                "ts": time.isoformat() + "Z",
                "note": sometimes(generator.choice(['say "hi"', "plain", "1,2"])),
                "vector": sometimes([generator.random(), generator.randrange(3) / 2]),
            }
            rows.append(row)
    return rows


def with_histories(rows, written, sources):
    """A row that the rules refuse is in no history."""
    requests = []
    for row in rows:
        earlier = [other for other in rows[row["session"] : row["row"]] if other["row"] in written]
        request = dict(row)
        for source in sources:
            for field in (fields := HISTORIES[source]):
                name = f"h_{source}.{field}" if len(fields) > 1 else f"h_{source}"
                request[name] = [other[field] for other in earlier] or None
        requests.append(request)
    return requests


def forms_of(rows):
    """The same rows as each form of request: arguments of `transform`."""
    names = list(rows[0])
    batch = pa.RecordBatch.from_pylist(rows)
    encoded = [
        c.dictionary_encode() if c.type in (pa.string(), pa.int64()) else c for c in batch.columns
    ]
    return [
        (rows, None),
        (csv_lines(rows, names), ",".join(names)),
        (pa.RecordBatch.from_pylist(rows[:1] + rows).slice(1), None),
        (pa.table(encoded, names=names), None),
    ]


@pytest.mark.parametrize("seed", range(NSEEDS))
def test_every_form_gives_the_values_of_convert(seed):
    generator = random.Random(seed)
    rules, sources = draw_rules(generator)
    items = [
        {"item": item, "shop": f"s{item % 4}", "colours": list(range(item % 3))}
        for item in range(20)
    ]
    write_json("items.jsonl", items)
    write_json("yesterday.jsonl", draw_rows(generator, 20))
    write_json("today.jsonl", rows := draw_rows(generator, 12))
    options = (
        "--join=item=items.jsonl",
        "--on-error=skip-row",
        "--group-by=session",
        "--order-by=row",
    )
    run("fit", "yesterday.jsonl", *options, *(f"-c{rule}" for rule in rules), "-o", "fitted/")
    expected = {row["row"]: row for row in converted("today.jsonl", "--fitted=fitted", *options)}
    requests = with_histories(rows, expected, sources)
    transformer = ctrbatch.Transformer("fitted", join="item=items.jsonl", on_error="skip-row")

    def check(numbers, form, shared=None):
        answer = transformer.transform(form[0], header=form[1], shared=shared)
        assert [numbers[row] for row in answer.errors] == [
            n for n in numbers if n not in expected
        ], answer.errors
        assert rows_of(answer) == [expected[numbers[row]] for row in answer.origins]

    for form in forms_of(requests):
        check(range(len(rows)), form)
    for session in generator.sample(sorted({row["session"] for row in rows}), 3):
        own = [row for row in requests if row["session"] == session]
        for part, names in (
            (own, USERS_OWN),
            (own[-1:], [*USERS_OWN, *(n for n in own[0] if n.startswith("h_"))]),
        ):
            shared = forms_of([{name: part[0][name] for name in names}])
            rest = [{name: row[name] for name in row if name not in names} for row in part]
            for form in forms_of(rest):
                check(
                    [row["row"] for row in part],
                    form,
                    generator.choice([shared[0], *shared[2:]])[0],
                )

    packed = ctrbatch.Transformer("fitted", join="item=items.jsonl", layout="packed")
    (lists,) = converted("today.jsonl", "--fitted=fitted", "--layout=packed", *options)
    answer = packed.transform([requests[number] for number in expected])
    assert {
        name: plain(own.ravel().tolist() if isinstance(own, np.ndarray) else own.tolist())
        for name, own in answer.items()
    } == lists


@pytest.mark.parametrize(
    "name",
    [
        path.name
        for path in sorted(SAMPLES.iterdir())
        if path.suffix in (".csv", ".tsv", ".txt", ".libsvm", ".ffm", ".vw")
    ],
)
def test_lines_of_every_format(name):
    log = SAMPLES / name
    fit = ctrbatch.fit(log, column="@ids vocab")
    expected = converted(log, "--fitted", fit.path)
    lines = log.read_text().splitlines()[-len(expected) :]
    transformer = ctrbatch.Transformer(fit, sample=log)
    assert transformer.columns == fit.columns
    assert rows_of(transformer.transform(lines)) == expected
    assert [rows_of(transformer.transform(line))[0] for line in lines] == expected
    unsampled = ctrbatch.Transformer(fit, format=ctrbatch.Reader(log).format)
    if name in ("clicks.csv", "ctr-svm.txt"):
        with pytest.raises(ctrbatch.UsageError, match="with a sample of the logs"):
            unsampled.transform(lines)
    else:
        assert rows_of(unsampled.transform(lines)) == expected


def test_criteo_needs_no_sample_and_no_label():
    log = SAMPLES / "criteo.tsv"
    fit = ctrbatch.fit(log, column="C* vocab")
    expected = converted(log, "--fitted", fit.path)
    lines = log.read_text().splitlines()
    assert rows_of(ctrbatch.Transformer(fit).transform(lines)) == expected
    unlabelled = [row | {"label": 0} for row in expected]
    assert rows_of(ctrbatch.Transformer(fit).transform([line[1:] for line in lines])) == unlabelled
    answer = ctrbatch.Transformer(fit, label=False).transform([line[2:] for line in lines])
    assert [row | {"label": 0} for row in rows_of(answer)] == unlabelled
    with pytest.raises(ctrbatch.DataError, match="request:1:"):
        ctrbatch.Transformer(fit).transform(lines[0][2:])


@pytest.fixture
def shop():
    Path("log.csv").write_text("click,user,item,price\n1,ann,7,1\n0,ann,8,2\n0,bo,7,3\n")
    rules = ["user,item vocab", "price float", "seen history=item max-len=2"]
    return ctrbatch.fit("log.csv", column=rules)


def test_a_bad_line_fails_alone(shop):
    transformer = ctrbatch.Transformer(shop, sample="log.csv", on_error="skip-row")
    lines = [",ann,7,1", ',"ann,7,1', "", ",bo,8,x", "price,item,user,click", ",bo", ",bo,8,2"]
    answer = transformer.transform(lines)
    assert (answer.origins, answer["user"].tolist()) == ([0, 6], [2, 3])
    assert list(answer.errors) == [1, 2, 3, 4, 5]
    assert 'request:4:7: column price: "x" is not a number' in str(answer.errors[3])
    assert "request:3:1: this line holds no row" in str(answer.errors[2])
    assert (
        transformer.transform(["oops"])["user"].tolist()
        == transformer.transform([])["user"].tolist()
        == []
    )


def test_histories_keep_their_last_events(shop):
    transformer = ctrbatch.Transformer(shop, on_error="skip-row")
    rows = [{"seen": [1, 8, 7]}, {"seen": [7, "x"]}, {}, {"seen": np.array([9])}, {"seen": [None]}]
    answer = transformer.transform(rows)
    assert answer["seen"].tolist() == [[3, 2], [], [1], [0]]
    assert 'column seen: has an event whose column item "x" is not' in str(answer.errors[1])
    assert transformer.transform(rows[2:], shared={"seen": [8]})["seen"].tolist() == [[3]] * 3
    assert list(transformer.transform([{}, {}], shared={"seen": ["x"]}).errors) == [0, 1]


def test_a_joined_history_is_given_by_its_key(shop):
    Path("items.csv").write_text("item,size\n7,70\n8,80\n")
    rules = [
        "size id",
        "sizes history=size max-len=3",
        "clicks history=click max-len=1 when=price>1",
    ]
    transformer = ctrbatch.Transformer(
        shop, join="item=items.csv", column=rules, on_error="skip-row"
    )
    answer = transformer.transform([{"sizes": [8, 9, 7], "clicks": [0, 1]}, {"sizes": ["x"]}])
    assert (answer["sizes"].tolist(), answer["clicks"].tolist()) == ([[80, 0, 70]], [[1]])
    assert "has an event whose column item" in str(answer.errors[1])


def test_shared_weights_and_a_column_of_the_paths():
    Path("logs/site=a").mkdir(parents=True)
    write_json("logs/site=a/0.jsonl", [{"click": 1, "likes": {"5": 0.5}}])
    fit = ctrbatch.fit("logs", column=["likes ids weighted vocab", "site vocab"])
    for sample in None, "logs":
        answer = ctrbatch.Transformer(fit, sample=sample).transform(
            [{"site": "a"}, {"site": "b"}], shared={"likes": {"5": 2, "6": 3}}
        )
        assert rows_of(answer) == [
            {"click": 0, "likes": [2, 1], "likes_weight": [2, 3], "site": site} for site in (2, 1)
        ]


def test_refusals(shop):
    transformer = ctrbatch.Transformer(shop)
    with pytest.raises(ctrbatch.DataError, match="65,537 rows, and the limit is 65,536"):
        transformer.transform("{}\n" * 65537)
    with pytest.raises(ctrbatch.DataError, match="bytes, and the limit is 16,777,216"):
        transformer.transform({"user": "a" * 2**24})
    with pytest.raises(ctrbatch.DataError, match=r"shared:1:\d+: column price"):
        transformer.transform({}, shared={"price": "x"})
    with pytest.raises(ctrbatch.DataError, match="must be one row"):
        transformer.transform({}, shared=[{}, {}])
    with pytest.raises(ctrbatch.UsageError, match="format of its lines is not known"):
        transformer.transform("1,ann,7,1")
    with pytest.raises(ctrbatch.UsageError, match="one line of names"):
        transformer.transform("ann", header="user\nitem")
    with pytest.raises(ctrbatch.UsageError, match="--shuffle is not for a transformer"):
        ctrbatch.Transformer(shop, shuffle=True)
    with pytest.raises(ctrbatch.UsageError, match="need a fit"):
        ctrbatch.Transformer(sample="log.csv", column="user vocab")
    assert transformer.transform("bo", header="USER")["user"].tolist() == [3]
    assert transformer.transform("bo;8", header="user;item")["item"].tolist() == [3]


def test_threads_forks_copies_and_a_new_day(shop):
    Path("items.csv").write_text("item,size\n7,70\n8,80\n")
    old = ctrbatch.Transformer(shop.save("fitted"), join={"item": "items.csv"}, column="size id")
    Path("new.csv").write_text("click,user,item,price\n1,cy,7,1\n")
    new = ctrbatch.Transformer(ctrbatch.fit("new.csv", extend="fitted"))
    for file in Path("fitted").iterdir():
        file.unlink()
    assert pickle.loads(pickle.dumps(new)).transform({"user": "cy"})["user"].tolist() == [4]

    def ask(item):
        (row,) = rows_of(old.transform({"item": item}, shared={"user": "cy"}))
        return row["user"], row["size"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, [7, 8, 9] * 50)) == [(1, 70), (1, 80), (1, 0)] * 50
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(ask(8)[1]))
    child.start()
    child.join()
    assert child.exitcode == 80


SERVE_ITEMS = """
import sys, ctrbatch
transformer = ctrbatch.Transformer(
    "fitted", join="item=items.csv", column="size id", threads=sys.argv[1]
)
for line in sys.stdin:
    print(transformer.transform({"item": int(line)})["size"][0], flush=True)
"""


def test_separate_processes_map_one_copy_of_a_side_table(shop):
    def write_items(factor):
        lines = (f"{i},{i * factor if i % 3 else ''}\n" for i in range(200_000))
        Path("items.csv").write_text("item,size\n" + "".join(lines))

    def ask(process, item):
        print(item, file=process.stdin, flush=True)
        return int(process.stdout.readline())

    def start(threads):
        command = [sys.executable, "-c", SERVE_ITEMS, str(threads)]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        size = ask(process, 7)
        maps = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
        (segment,) = (line.split()[4] for line in maps if "/SYSV" in line)
        return process, size, segment

    def exists(segment):
        lines = Path("/proc/sysvipc/shm").read_text().splitlines()
        return segment in (line.split()[1] for line in lines)

    shop.save("fitted")
    write_items(10)
    first, size, segment = start(1)
    second, *alike = start(3)
    assert alike == [size, segment] == [70, segment]

    write_items(11)
    killed, size, other_segment = start(1)
    assert (size, exists(other_segment)) == (77, True)
    assert other_segment != segment
    killed.kill()
    killed.communicate()
    assert not exists(other_segment)

    first.communicate()
    write_items(10)
    third, *alike = start(2)
    assert alike == [70, segment]
    second.communicate()
    assert (ask(third, 8), ask(third, 9), exists(segment)) == (80, 0, True)
    third.communicate()
    assert not exists(segment)


def test_a_co_process_answers_each_line_before_the_next():
    log = SAMPLES / "criteo.tsv"
    options = "--fitted", ctrbatch.fit(log, column="C* vocab").save("fitted").path, "-t", "jsonl"
    expected = run(log, *options).stdout.splitlines(keepends=True)
    command = [CTRBATCH, "-q", "-b1", "--timeout=60", *options]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        for line, answer in zip(log.read_bytes().splitlines(keepends=True), expected, strict=True):
            child.stdin.write(line)
            assert child.stdout.readline() == answer
    assert child.returncode == 0
