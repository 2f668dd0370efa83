"""The CPUs that the benchmark runs on."""

import os
import platform
from pathlib import Path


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
    """With its family and model, since a virtual machine may give a whole range one name."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    numbers = ", ".join(f"{key} {facts[key]}" for key in ("cpu family", "model") if key in facts)
    name = facts.get("model name", platform.machine())
    return f"{name} ({numbers})" if numbers else name
