"""The installed completions, each in its own shell, beside what the program really takes."""

import os
import pty
import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from installing import ENVIRONMENT, HANG_SECONDS, run

COMMANDS = ["convert", "head", "schema", "check", "stats", "fit"]
WORD_OPTIONS = "format to preset id-type tail layout compress sync on-error".split()  # noqa: SIM905

# A tab then inserts every match, and the line reaches a function in the program's place.
RECORDER = 'ctrbatch() { echo "$*" >>../completed; }\n'
BASH = """source {share}/bash-completion/completions/ctrbatch
bind '"\\t": insert-completions'
"""
ZSH = """fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D
zle -C all complete-word _generic; bindkey '^I' all
zstyle ':completion:all:*' completer _all_matches _complete
zstyle ':completion:all:*' insert true
"""


def drain(terminal):
    with suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass


def typed_into(shell, setup, lines):
    ours, theirs = pty.openpty()
    Path("../setup").write_text(setup + RECORDER)
    with subprocess.Popen(
        shell,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=ENVIRONMENT | {"TERM": "dumb", "HOME": str(Path("..").resolve())},
        start_new_session=True,
    ) as process:
        os.close(theirs)
        threading.Thread(target=drain, args=[ours], daemon=True).start()
        keys = "".join(f"ctrbatch {line}\t\n" for line in lines)
        os.write(ours, f"source ../setup\n{keys}exit\n".encode())
        try:
            process.wait(HANG_SECONDS)
        finally:
            process.kill()
    os.close(ours)
    completed = Path("../completed").read_text().splitlines()
    return [done.split()[line.count(" ") :] for line, done in zip(lines, completed, strict=True)]


def asked_of_fish(share, lines):
    script = f"source {share}/fish/vendor_completions.d/ctrbatch.fish\n"
    script += "".join(f"complete -C 'ctrbatch {line}'; echo END\n" for line in lines)
    answers = run("fish", "--no-config", "-c", script, HOME=Path("..").resolve()).stdout
    return [re.findall(r"^[^\t\n]+", answer, re.M) for answer in answers.split("END\n")[:-1]]


def complete(shell, share, lines):
    if shell == "fish":
        return asked_of_fish(share, lines)
    if shell == "zsh":
        return typed_into(["zsh", "-f", "-i"], ZSH.format(share=share), lines)
    return typed_into(["bash", "--norc", "-i"], BASH.format(share=share), lines)


@pytest.fixture(scope="module")
def expected(prefix):
    """What the program's refusals say that it takes."""
    program = prefix / "bin/ctrbatch"
    options = set(re.findall(r"--[a-z][a-z0-9-]+", run(program, "--help").stdout))
    assert len(options) > 60
    offers = {}
    for command in COMMANDS:
        script = f'for option; do "$0" {command} --help $option 1 2>&1 >/dev/null; done; true'
        refusals = run("sh", "-c", script, program, *options).stdout
        offers[f"{command} --"] = options - set(re.findall(r"(\S+) does not apply", refusals))
        described = re.findall(r"(?m)^  (?:-\w,|   ) (--\S+)", run(program, command, "-h").stdout)
        assert set(described) == offers[f"{command} --"]
    offers["--"] = offers["-q head --"] = offers["convert --"]
    for option in WORD_OPTIONS:
        refusal = run(program, __file__, f"--{option}=?", status=2).stderr
        listed = re.search(r"((?:[\w-]+, )*[\w-]+(?:,| or| and) [\w-]+)\s*$", refusal)
        offers[f"--{option} "] = set(re.split(r", | or | and ", listed[1]))
    offers["--format "].add("auto")
    return offers | {
        "": {*COMMANDS, "day.gz", "days", "slots.txt"},
        "s": {"schema", "stats", "slots.txt"},
        "head s": {"slots.txt"},
        "-t parq": {"parquet"},
        "--to=parq": {"--to=parquet"},
        "--fitted ": {"days"},
        "--fitted d": {"days"},
        "--fitted=d": {"--fitted=days"},
        "stats --against d": {"day.gz", "days"},
        "--shuffle sl": {"slots.txt"},
        "--batch-size ": set(),
    }


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_offer_what_the_program_takes(shell, prefix, expected, monkeypatch):
    Path("work/days").mkdir(parents=True)
    monkeypatch.chdir("work")
    Path("day.gz").touch()
    Path("slots.txt").touch()
    answers = complete(shell, prefix / "share", list(expected))
    for (line, wanted), answer in zip(expected.items(), answers, strict=True):
        assert {word.rstrip("/=") for word in answer} == wanted, f"after {line!r}"
