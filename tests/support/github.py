"""A stand-in for GitHub, for the real `gh`. It holds each request to GitHub's own description."""

import json
import re
import shlex
import socketserver
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from jsonschema import Draft4Validator

from tests.support.git import git, script
from tests.support.gitea import FORGES, cut_off

HOST = "github.localhost"  # the one to which gh speaks plain HTTP
PAGE = 2


@cache
def _description():
    return json.loads((FORGES / "api.github.com.json").read_text())


def operation_of(method, path, query, body):
    """Its id and its path's values. Raises unless GitHub describes just such a request."""
    api = _description()

    def resolved(node):
        kind, _, name = node.get("$ref", "").removeprefix("#/components/").partition("/")
        return api["components"][kind][name] if name else node

    for template in sorted(api["paths"], key=lambda each: each.count("{")):
        if template.startswith("/repos/") and template.count("/") == path.count("/"):
            found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
            if found and (operation := api["paths"][template].get(method.lower())):
                break
    else:
        raise AssertionError(f"GitHub has no {method} {path}")
    known = {each["name"]: each for each in map(resolved, operation.get("parameters", ()))}
    for name, value in query.items():
        assert value in known[name]["schema"].get("enum", [value]), (path, name, value)
    if described := operation.get("requestBody"):
        schema = described["content"]["application/json"]["schema"]
        strict = schema | {"additionalProperties": False, "components": api["components"]}
        Draft4Validator(strict).validate(body)
    else:
        assert body is None, path
    return operation["operationId"], found.groups()[2:]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            raw += self.rfile.read(size + 2)[:-2]
        return raw

    def do_GET(self):
        site, url = self.server.site, urlsplit(self.path)
        query, raw = dict(parse_qsl(url.query)), self.body()
        try:
            status, headers, answer = site.answer(self, url.path, query, json.loads(raw or "null"))
        except Exception as error:
            site.errors.append(error)
            status, headers, answer = 500, {}, {}
        if isinstance(answer, list):
            page = int(query["page"])
            headers = {"Link": '<x>; rel="next"'} if answer[page * PAGE :] else {}
            answer = answer[(page - 1) * PAGE : page * PAGE]
        self.send_response(status)
        kind = "text/plain" if isinstance(answer, str) else "application/json"
        for name, value in (headers | {"Content-Type": kind}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    do_POST = do_PATCH = do_PUT = do_GET


class GitHubSite:
    token = "ghp_not0a0real0token"

    def __init__(self, root, folder):
        self.bare, self.errors, self.requests = folder / "shop.git", [], []
        self.refusal = None  # a status, headers and body, in place of every answer
        self.after = lambda operation: None
        self._issues, self._lists = {}, {}
        git(folder, "clone", "-q", "--bare", root, self.bare)
        git(root, "remote", "add", "origin", f"git@{HOST}:author/shop.git")
        git(root, "config", f"url.{self.bare}.insteadOf", f"git@{HOST}:author/shop.git")
        (folder / "config.yml").write_text(f"version: 1\nhttp_unix_socket: {folder}/socket\n")
        given = {"HOME": folder, "GH_CONFIG_DIR": folder, "GH_TOKEN": self.token, "GH_TELEMETRY": 0}
        gh = cut_off("gh", *(f"{name}={value}" for name, value in given.items()))
        script(folder / "bin/gh", f'exec {shlex.join(gh)} "$@"')
        self.env = {"GH_HOST": HOST, "GH_TOKEN": self.token, "PATH": f"{folder}/bin:/usr/bin:/bin"}
        self._server = socketserver.ThreadingUnixStreamServer(f"{folder}/socket", _Handler)
        self._server.site, self._server.daemon_threads = self, True
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request, path, query, body):
        assert request.headers["Authorization"] == f"token {self.token}"
        operation, values = operation_of(request.command, path, query, body)
        self.requests.append(operation)
        answer = self.refusal or (200, {}, self._carry_out(operation, "".join(values), body))
        self.after(operation)
        return answer

    def _carry_out(self, operation, value, body):
        match operation:
            case "issues/list-for-repo":
                return [each for each in self._issues.values() if each["state"] == "open"][::-1]
            case "issues/get":
                return self._issues[value]
            case "pulls/list":
                return [each for each in self.pulls() if each["state"] == "open"]
            case "pulls/create":
                head = {"ref": body["head"], "repo": {"full_name": "author/shop"}}
                value = str(self.open_issue(body["title"], body["body"]))
                self._issues[value] |= {
                    "head": head,
                    "draft": body["draft"],
                    "pull_request": {"": 1},
                }
            case "pulls/update":
                self._issues[value] |= body
            case "pulls/merge":
                self.merge(self._pull(value), body)
            case "repos/create-commit-status":
                return self._add("repos/list-commit-statuses-for-ref", value, **body)
            case "checks/list-for-ref":
                return {"check_runs": self._lists.get((operation, value), [])}
            case "actions/download-job-logs-for-workflow-run":
                return f"\x1b[31m{self._log}\x1b[0m\n##[error]Exit 1\n" + "Cleaning up\n" * 2_000
            case _ if operation != "pulls/get":
                return self._lists.get((operation, value), [])
        return self._pull(value)

    def _pull(self, number):
        pull = self._issues[number]
        pull["head"]["sha"] = git(self.bare, "rev-parse", pull["head"]["ref"])
        return pull

    def merge(self, pull, how):
        assert how == {"sha": pull["head"]["sha"], "merge_method": "squash"}
        made = git(
            self.bare, "commit-tree", "-p", "main", "-m", "Squashed", f"{how['sha']}^{{tree}}"
        )
        git(self.bare, "update-ref", "refs/heads/main", made)
        pull |= {"state": "closed", "merged": True, "merge_commit_sha": made}
        for number in re.findall(r"Closes #(\d+)", pull["body"]):
            self._issues[number]["state"] = "closed"

    def _add(self, operation, value, **fields):
        made = {
            "id": sum(map(len, self._lists.values())) + 1,
            "user": {"login": "visitor"},
        } | fields
        self._lists.setdefault((operation, str(value)), []).append(made)
        return made

    def open_issue(self, title, body):
        number = len(self._issues) + 1
        url, user = f"http://{HOST}/author/shop/issues/{number}", {"login": "visitor"}
        issue = {"id": number, "number": number, "title": title, "body": body, "state": "open"}
        self._issues[str(number)] = issue | {"html_url": url, "user": user}
        return number

    def comment(self, number, text):
        self._add("issues/list-comments", number, body=text)

    def ask_for_changes(self, number, path, line, text):
        self._add("pulls/list-reviews", number, state="CHANGES_REQUESTED", body="Not yet.")
        self._add("pulls/list-review-comments", number, path=path, line=line, body=text)

    def fail_ci(self, commit, output):
        self._log, run = output, {"name": "lint", "status": "completed", "conclusion": "failure"}
        self._add("checks/list-for-ref", commit, **run, output={}, app={"slug": "github-actions"})

    def close_pull(self, number):
        self._issues[str(number)]["state"] = "closed"

    def pulls(self):
        return [self._pull(number) for number, each in self._issues.items() if "head" in each]

    def verdicts(self, commit):
        return [
            e["state"] for e in self._lists.get(("repos/list-commit-statuses-for-ref", commit), ())
        ]

    def is_closed(self, issue):
        return self._issues[str(issue)]["state"] == "closed"
