"""Slips in settings files that would otherwise lose a value in silence."""

import json

import pytest

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError
from handrail.core.settings.load import read_settings
from tests.support.git import write


def read(workspace, files):
    write(workspace.root, files)
    trust.grant(workspace, trust.subjects(workspace))
    return read_settings(workspace)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"handrail.toml": "[build]\nthreshold = 9\nThreshold = 1\n"}, "also given as threshold"),
        ({".env": 'A=1\n\nNAME="shop\nPASS_THRESHOLD=9\nB="2"\n'}, None),
        ({".env": 'A=1\n\nNAME="shop\nPASS_THRESHOLD=9\nB=2"\n'}, "line 3 takes in PASS_THRESHOLD"),
    ],
)
def test_a_threshold_is_never_lost_in_silence(workspace, files, named):
    with pytest.raises(HandrailError, match=named or "line 3"):
        read(workspace, files)


def test_only_the_bad_server_is_dropped_and_an_editors_variables_are_filled_in(
    workspace, monkeypatch
):
    monkeypatch.setenv("LEVEL", "3")
    servers = {
        "files": {"command": "serve", "args": ["${workspaceFolder}/src", "${env:LEVEL}"]},
        "team": {"url": "https://${TEAM_HOST}/mcp"},
        "asks": {"command": "serve", "env": {"KEY": "${input:key}"}},
    }
    reading = read(workspace, {".mcp.json": json.dumps({"servers": servers})})
    assert {name: each.args for name, each in reading.settings.mcp.items()} == {
        "files": (f"{workspace.root}/src", "3")
    }
    assert "TEAM_HOST" in reading.problem
    assert "${input:key}" in reading.problem
