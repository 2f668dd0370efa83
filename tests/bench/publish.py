"""Keeps results in results.json, and makes speed.svg and the README's figures from all of them.

As a script, it only makes those two again.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from chart import draw_chart
from results import HEADINGS, Line, Ratio, Result, Run, condition_lines, table_lines
from rows import ROWS

FOLDER = Path(__file__).parent
SAVED = FOLDER / "results.json"
README = FOLDER / "README.md"
CHART = FOLDER / "speed.svg"
FIGURES = re.compile(r"(?<=^## Figures\n).*?(?=^## )", re.MULTILINE | re.DOTALL)


def load_line(cells: list[str], ratio: dict[str, Any] | None, **rest: Any) -> Line:
    return Line(tuple(cells), ratio=Ratio(**ratio) if ratio else None, **rest)


def load_results() -> list[Result]:
    return [
        Result(one["table"], one["row"], Run(**one["run"]), [load_line(**x) for x in one["lines"]])
        for one in (json.loads(SAVED.read_text()) if SAVED.exists() else [])
    ]


def replace_text(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text)
    partial.replace(path)


def write_figures(results: list[Result]) -> None:
    lines = [
        "\n![ctrbatch's speed as a multiple of its peers'](speed.svg)\n",
        *condition_lines(results),
        *table_lines(results),
        "\n",
    ]
    replace_text(README, FIGURES.sub(lambda _: "\n".join(lines), README.read_text(), count=1))
    replace_text(CHART, draw_chart(results))


def publish(result: Result) -> None:
    """What could not be measured at all replaces nothing."""
    if all(line.is_met is None for line in result.lines):
        return
    latest = {(one.table, one.row): one for one in [*load_results(), result]}
    names = [*(row.name for row in ROWS), "paddle"]
    order = [(table, name) for table in HEADINGS for name in dict.fromkeys(names)]
    results = [latest[key] for key in order if key in latest]
    entries = ",\n".join(json.dumps(asdict(one)) for one in results)
    replace_text(SAVED, f"[\n{entries}\n]\n")
    write_figures(results)


if __name__ == "__main__":
    write_figures(load_results())
