"""One real build, of a clone of the last commit, which all tests of installation share."""

import os
from pathlib import Path

import pytest
from installing import ROOT, make, run


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """This checkout; or, where the source came as a tarball, a repository made of it."""
    if (ROOT / ".git").exists():
        return ROOT
    folder = tmp_path_factory.mktemp("repository")
    git = "git", f"--work-tree={ROOT}", "-c", "user.name=Test", "-c", "user.email=test@example.org"
    run("git", "init", cwd=folder)
    run(*git, "add", "--all", cwd=folder)
    run(*git, "commit", "--message=All", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def clone(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "ctrbatch"
    # The user's configuration may be what lets git trust the checkout.
    run("git", "clone", "--quiet", "--depth=1", repository.as_uri(), folder, HOME=Path.home())
    make(folder, f"--jobs={os.cpu_count()}")
    return folder


@pytest.fixture(scope="session")
def prefix(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make(clone, "install", f"PREFIX={folder}")
    return folder
