"""Runs commands as a user would: free of the settings of the make that runs these tests."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HANG_SECONDS = 900
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name in ("PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH") or name.startswith("CCACHE_")
}


def run(*command, status=0, cwd=None, **environment):
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=ENVIRONMENT | {name: str(value) for name, value in environment.items()},
        timeout=HANG_SECONDS,
        check=False,
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def make(folder, *arguments, **more):
    """With clang, since the other tests have gcc, and with no optimisation, which takes long."""
    return run("make", "--silent", "CC=clang", "CFLAGS=-O0 -Werror", *arguments, cwd=folder, **more)


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())
