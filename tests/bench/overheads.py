"""Measures what more cores cannot shorten: starting, and the threads that there is only one of."""

import os
import subprocess
import time
from pathlib import Path

from contenders import MeasurementError

WORKER_PREFIX, LANE_PREFIX = "parser-", "output-"  # of the threads that there are many of
STAGES = ("scanner", "sequencer", "writer")


def seconds_to_exit(command: list[str]) -> float:
    """Leaves out subprocess, whose own cost would show at this scale."""
    discard = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, {}, file_actions=discard), 0)
    seconds = time.perf_counter() - start
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return seconds


def serial_shares(command: list[str], programs: Path) -> list[float]:
    """Shares of CPU time: of all threads but the workers, then of each stage, then of main."""
    environment = os.environ | {"LD_PRELOAD": str(programs / "thread_times.so")}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, text=True
    ) as process:
        assert process.stderr
        report = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    threads = [line.split()[1:] for line in report.splitlines() if line.startswith("thread ")]

    def share(prefix: str) -> float:
        seconds = sum(float(used) for name, used in threads if name.startswith(prefix))
        return seconds / (usage.ru_utime + usage.ru_stime)

    if status or not share(WORKER_PREFIX):
        raise MeasurementError(f"ctrbatch failed, or no worker gave its CPU time:\n{report}")
    serial, stages = (
        1 - share(WORKER_PREFIX) - share(LANE_PREFIX),
        [share(stage) for stage in STAGES],
    )
    return [serial, *stages, serial - sum(stages)]
