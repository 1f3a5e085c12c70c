import pytest

from handrail.core.jobs.build.contract import coverage, judged_features, read_contract
from handrail.core.jobs.build.features import (
    lists_unnumbered_features,
    read_features,
    read_findings,
    unmet,
    weighed,
)
from handrail.core.journal.records import Document, Feature

SPEC = """\
# Studio
## Milestone 1: Transport
- F1. Play and stop move the playhead.
- **F2:** Loop
```text
- F9. An example
```
## Milestone 2: Mixer
### F3 — Faders
1. F4) Meters
## Out of scope
- F1 on a phone
"""


def versions(*history):
    return [Document("t", "contract", n, *each) for n, each in enumerate(history)]


def test_features_are_read_with_their_milestones():
    assert [(each.number, each.title, each.milestone) for each in read_features(SPEC)] == [
        (1, "Play and stop move the playhead.", 1),
        (2, "Loop", 1),
        (3, "Faders", 2),
        (4, "Meters", 2),
    ]


def test_a_spec_that_numbers_none_is_one_feature():
    assert read_features("# Greeter\n\nIt greets.") == [Feature(1, "Greeter")]
    assert read_features("") == []


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("## Features\n1. Play\n2. Stop\n", True),
        ("## Key features\n### Play\n### Stop", True),
        ("## Features\n- F1. Play\n- F2. Stop\n", False),
        ("## Features\nIt plays.\n## Out of scope\n- a\n- b\n", False),
    ],
)
def test_a_list_of_features_with_no_numbers_is_noticed(spec, expected):
    assert lists_unnumbered_features(spec) is expected


def test_a_check_covers_the_features_of_the_headings_above_it():
    found = read_contract(
        "### F1, F3: Stop\n```check\na\n```\n- When looping\n```check sealed\nb\n```\n"
        "### Meters move (F4)\n```check\nc\n```\n### The F5 key reloads\n```check\nd\n```\n"
        "### F2: Loop\n```check\na\n```"
    )
    covers = {each.script: found.covers[each.id] for each in found.checks}
    assert covers == {"a": {1, 2, 3}, "b": {1, 3}, "c": {4}, "d": set()}


def test_what_a_contract_says_of_features_outlasts_it_until_the_person_takes_it_out():
    history = versions(
        ("proposer", "### F1: Play\n```check\na\n```\n- F2 (judged): it reads well"),
        ("proposer", "- **F3 (judged)**: calm\n- F4 (judged): warm"),
        ("person", "- **F3 (judged)**: calm"),
    )
    digests = [each.digest for each in read_features(SPEC)]
    specs = versions(("planner", SPEC))
    assert judged_features(history, specs) == {digests[1], digests[2]}
    assert list(coverage(history, specs).values()) == [{digests[0]}]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- F4: works", {4: True}),
        ("* **F4 (judged)**: Works, and reads at a glance", {4: True}),
        ("| F4 | works |", {4: True}),
        ("- F4 — broken: no meter moves", {4: False}),
        ("- F3, F4: works", {3: True, 4: True}),
        ("- F4: works or broken", {4: False}),
        ("- F4: works only with one track", {4: False}),
        ("- F4: broken\n- F4: works", {4: False}),
        ("- F4: not tried; the builder says that it works", {}),
        ("```\nF4: works\n```", {}),
    ],
)
def test_only_a_plain_word_of_the_evaluator_says_that_a_feature_works(line, expected):
    assert read_findings(line) == expected


@pytest.mark.parametrize(
    ("checks", "judged", "works", "state"),
    [
        ({"a": True}, False, None, "proven"),
        ({"a": True, "b": False}, True, True, "failed"),
        ({"a": True}, False, False, "failed"),
        ({}, False, True, "open"),
        ({}, True, True, "judged"),
        ({}, True, False, "failed"),
        ({}, True, None, "open"),
    ],
)
def test_where_a_feature_stands(checks, judged, works, state):
    features = [weighed(Feature(1, "Play"), checks, works, judged=judged)]
    assert features[0].state == state
    assert bool(unmet(features)) is (state in ("failed", "open"))
