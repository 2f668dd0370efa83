"""Prints the share of the lines in src that the tests ran, by layer, from gcov's counts.

Run as `coverage.py BUILD_FOLDER [--missed]`. A line of a header or template counts once.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

LEAST_SHARE = 0.9


def read_lines(build):
    """{(file, line): whether it ran}"""
    notes = sorted(map(str, Path(build, "src").rglob("*.gcno")))
    command = ["gcov", "--json-format", "--stdout", *notes]
    lines = {}
    for report in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        for file in json.loads(report)["files"]:
            for line in file["lines"] if file["file"].startswith("src/") else []:
                place = file["file"], line["line_number"]
                lines[place] = lines.get(place, False) or line["count"] > 0
    return lines


def main():
    lines = read_lines(sys.argv[1])
    if "--missed" in sys.argv:
        for (file, line), has_run in sorted(lines.items()):
            if not has_run:
                print(f"{file}:{line}")
    all_lines = Counter(str(Path(file).parent) for file, _ in lines)
    run_lines = Counter(str(Path(file).parent) for (file, _), has_run in lines.items() if has_run)
    all_lines["src"], run_lines["src"] = len(lines), sum(lines.values())
    for layer, count in sorted(all_lines.items(), reverse=True):
        print(f"{layer:14} {run_lines[layer] / count:6.1%} of {count:6,} lines")
    sys.exit(run_lines["src"] < LEAST_SHARE * all_lines["src"])


if __name__ == "__main__":
    main()
