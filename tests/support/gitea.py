"""A real Gitea. It has no network: the tests reach its socket from a port of their own loopback."""

import itertools
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.git import git
from tests.support.sandbox import STATUS
from tests.support.waiting import wait_for

FORGES = Path(sys.prefix, "forges")
PASSWORD = "not-a-secret-1"
SETTINGS = """WORK_PATH = {home}
RUN_USER = git
[server]
PROTOCOL = http+unix
HTTP_ADDR = {home}/socket
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = error
"""


def cut_off(program, *variables):
    """The words that run an installed program with no network and no variables but these."""
    if not (STATUS.works and (FORGES / "bin" / program).exists()):
        pytest.skip(f"it needs bubblewrap, and {program}, which .ci/install gets with micromamba")
    walls = [
        "--unshare-user",
        "--uid",
        "54321",
        "--unshare-net",
        "--unshare-pid",
        "--die-with-parent",
    ]
    inside = ["env", "-i", "PATH=/usr/bin:/bin", *variables, str(FORGES / "bin" / program)]
    return [STATUS.program, *walls, "--dev-bind", "/", "/", *inside]


class _Passing(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(self.server.far)
            threading.Thread(target=_pump, args=(self.request, far), daemon=True).start()
            _pump(far, self.request)


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class GiteaServer:
    def __init__(self, home):
        self.front = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Passing)
        self.front.far, self.front.daemon_threads = f"{home}/socket", True
        self.host = f"127.0.0.1:{self.front.server_address[1]}"
        self.url, self.names = f"http://{self.host}", itertools.count(1)
        Path(home, "app.ini").write_text(SETTINGS.format(home=home, url=self.url))
        gitea = [*cut_off("gitea", f"HOME={home}", "USER=git"), "-c", f"{home}/app.ini"]
        admin = ["--admin", "--must-change-password=false", "--email", "admin@localhost.test"]
        for words in (
            ["migrate"],
            ["admin", "user", "create", "--username", "boss", "--password", PASSWORD, *admin],
        ):
            subprocess.run(
                [*gitea, *words],
                check=True,
            )
        self.process = subprocess.Popen(
            [*gitea, "web"],
        )
        threading.Thread(target=self.front.serve_forever, args=(0.05,), daemon=True).start()
        wait_for(Path(self.front.far).exists)
        self.tokens = {}
        for name in ("author", "visitor"):
            user = {"username": name, "email": f"{name}@localhost.test", "password": PASSWORD}
            self.call("boss", "POST", "admin/users", **user, must_change_password=False)
            made = self.call(name, "POST", f"users/{name}/tokens", name="all", scopes=["all"])
            self.tokens[name] = made["sha1"]

    def call(self, who, method, path, /, **body):
        url, options = f"{self.url}/api/v1/{path}", {"trust_env": False, "timeout": 60}
        got = httpx2.request(method, url, json=body or None, auth=(who, PASSWORD), **options)
        assert got.is_success, got.text
        return got.json() if got.content else None

    def close(self):
        self.process.kill()
        self.process.wait()
        self.front.shutdown()
        self.front.server_close()


class GiteaSite:
    """A repository of `author`, whose login git has. `visitor` files issues and reviews."""

    env = {}  # noqa: RUF012

    def __init__(self, server, root):
        self.server, name = server, f"shop{next(server.names)}"
        self.path = f"author/{name}"
        server.call("author", "POST", "user/repos", name=name, default_branch="main")
        self.token = server.tokens["author"]
        git(root, "remote", "add", "origin", f"{server.url}/{self.path}.git")
        self.log_in(root, "author")
        git(root, "push", "-q", "origin", "main")
        wait_for(lambda: not server.call("author", "GET", f"repos/{self.path}")["empty"])

    def log_in(self, root, name, token=""):
        said = f"username={name}\\npassword={token or self.server.tokens[name]}\\n"
        git(root, "config", "credential.helper", f"!f() {{ printf '{said}'; }}; f")

    def call(self, method, path, who="visitor", /, **body):
        return self.server.call(who, method, f"repos/{self.path}/{path}", **body)

    def open_issue(self, title, body):
        return self.call("POST", "issues", title=title, body=body)["number"]

    def comment(self, number, text):
        self.call("POST", f"issues/{number}/comments", body=text)

    def ask_for_changes(self, number, path, line, text):
        comments = [{"path": path, "new_position": line, "body": text}]
        review = {"event": "REQUEST_CHANGES", "body": "Not yet.", "comments": comments}
        self.call("POST", f"pulls/{number}/reviews", **review)

    def fail_ci(self, commit, output):
        status = {"state": "failure", "context": "lint", "description": output}
        self.call("POST", f"statuses/{commit}", "author", **status)

    def close_pull(self, number):
        self.call("PATCH", f"pulls/{number}", "author", state="closed")

    def pulls(self):
        return self.call("GET", "pulls?state=all")

    def verdicts(self, commit):
        found = self.call("GET", f"commits/{commit}/statuses")
        return [each["status"] for each in found if each["context"] == "handrail"]

    def is_closed(self, issue):
        return self.call("GET", f"issues/{issue}")["state"] == "closed"


@pytest.fixture(scope="session")
def gitea_server():
    with tempfile.TemporaryDirectory(prefix="gitea-") as home:
        server = GiteaServer(home)
        yield server
        server.close()
