"""One real build, of a clone of the last commit, which all tests of installation share."""

import os

import pytest
from installing import ROOT, make, run


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("clone") / "ctrbatch"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), folder)
    make(folder, f"--jobs={os.cpu_count()}")
    return folder


@pytest.fixture(scope="session")
def prefix(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make(clone, "install", f"PREFIX={folder}")
    return folder
