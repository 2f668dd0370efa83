"""Fixtures that every value test gets, and the choice of cases under the sanitizers."""

import os
from collections import Counter, defaultdict

import pytest

pytest.register_assert_rewrite("program")

SMALL_PRODUCT = 8


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def choices_of(case):
    """Which entry this case takes from each of its test's parametrize lists."""
    choices = []
    for mark in case.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        choices.append(tuple((name, id(case.callspec.params[name])) for name in names))
    return choices


def covering_cases(cases):
    """A few of one test's cases, among which every entry of every list occurs, and evenly."""
    choices = {case: choices_of(case) for case in cases}
    if len(cases) <= SMALL_PRODUCT or len(choices[cases[0]]) < 2:
        return cases
    uses = Counter()
    chosen = []
    while useful := [case for case in cases if not all(map(uses.get, choices[case]))]:
        chosen.append(min(useful, key=lambda case: sorted(uses[entry] for entry in choices[case])))
        uses.update(choices[chosen[-1]])
    return chosen


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not os.environ.get("THIN_TESTS"):
        return
    cases_by_test = defaultdict(list)
    for case in items:
        cases_by_test[case.parent, case.originalname].append(case)
    kept = {case for cases in cases_by_test.values() for case in covering_cases(cases)}
    config.hook.pytest_deselected(items=[case for case in items if case not in kept])
    items[:] = [case for case in items if case in kept]
