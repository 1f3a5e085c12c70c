import tempfile
from pathlib import Path

import pytest

from tests.support.git import init_repository
from tests.support.gitea import GiteaSite, gitea_server  # noqa: F401
from tests.support.github import GitHubSite

TEMPLATE = "## Summary\n<!-- What changes? -->\n\n## How was it tested?\n\n- [ ] I read the guide\n"
FILES = {"app.txt": "one\ntwo\nthree\n", ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE}


@pytest.fixture
def root(workspace):
    return init_repository(workspace.root, FILES)


@pytest.fixture
def gitea(gitea_server, root):  # noqa: F811
    return GiteaSite(gitea_server, root)


@pytest.fixture
def github(root, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="gh-") as folder:  # A socket's path must be short.
        site = GitHubSite(root, Path(folder))
        for name, value in site.env.items():
            monkeypatch.setenv(name, value)
        yield site
        site.close()
    assert not site.errors


@pytest.fixture(params=["gitea", "github"])
def site(request):
    return request.getfixturevalue(request.param)
