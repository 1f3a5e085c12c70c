"""What handrail asks of a forge. GitHub's and Gitea's APIs differ only where a subclass says."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal
from urllib.parse import urlencode

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json, record
from handrail.core.base.redaction import redact
from handrail.core.base.text import headline, plain
from handrail.core.model import resets
from handrail.core.model.listener import clock

CONTEXT = "handrail"  # of its commit status
SECONDS = 30.0
MOST_PAGES = 40
PAGE = 50

Verdict = Literal["success", "failure", "pending"]


class ForgeError(Refused):
    def __init__(self, text: str, status: int = 0, until: float = 0.0) -> None:
        super().__init__(redact(text))
        self.status = status
        self.until = until  # the end of a rate limit


@record
class Answer:
    status: int
    headers: Mapping[str, str]  # by names in lower case
    text: str


@record
class Comment:
    id: str
    author: str
    text: str
    place: str = ""  # such as src/a.py:12
    code: str = ""  # the lines of the diff that lead up to it


@record
class Issue:
    repository: str
    number: int
    title: str
    url: str
    opening: Comment


@record
class Pull:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    body: str
    draft: bool
    merged_as: str


@record
class CiRun:
    id: str
    name: str
    state: Verdict
    output: str
    job: int = 0  # whose log the forge keeps


class Forge(ABC):
    """Every method may raise ForgeError, whose message says what to do."""

    page_size = "per_page"
    log_in = ""  # how a person renews their login

    def __init__(self, host: str, repository: str) -> None:
        self.host = host
        self.repository = repository

    @abstractmethod
    async def send(self, method: str, path: str, body: Json | None) -> Answer: ...

    @abstractmethod
    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]: ...

    @abstractmethod
    async def merge(self, number: int, head: str, *, squash: bool) -> None:
        """Only if its head is still that commit."""

    @abstractmethod
    async def log_of(self, run: CiRun, commit: str) -> str: ...

    @abstractmethod
    def new_pull(self, title: str, *, draft: bool) -> Json: ...

    async def issue(self, number: int) -> Issue:
        found = await self.call("GET", f"issues/{number}")
        if found.get("pull_request"):
            raise ForgeError(f"{number} is a pull request of {self.repository}. Name an issue.")
        return self._issue(found)

    async def issues(self, most: int) -> list[Issue]:
        """The open ones, newest first."""
        found: list[Issue] = []
        async for each in self.listed("issues", state="open"):
            found += [] if each.get("pull_request") else [self._issue(each)]
            if len(found) == most:
                break
        return found

    async def comments(self, number: int) -> list[Comment]:
        """On an issue, or on a pull request as a whole."""
        return [comment(each, "said") async for each in self.listed(f"issues/{number}/comments")]

    async def reviews(self, number: int) -> list[Json]:
        return [e async for e in self.listed(f"pulls/{number}/reviews") if e["state"] != "PENDING"]

    async def pull(self, number: int) -> Pull:
        return _pull(await self.call("GET", f"pulls/{number}"))

    async def find_pull(self, source: str, branch: str, **filters: str) -> Pull | None:
        """The open one from a branch of the repository `source`."""
        async for each in self.listed("pulls", state="open", **filters):
            origin = (each["head"].get("repo") or {}).get("full_name", "")
            if (origin.lower(), each["head"]["ref"]) == (source.lower(), branch):
                return _pull(each)
        return None

    async def open_pull(
        self, source: str, branch: str, target: str, title: str, body: str, *, draft: bool
    ) -> Pull:
        head = branch if source == self.repository else f"{source.partition('/')[0]}:{branch}"
        asked = {"head": head, "base": target, "body": body} | self.new_pull(title, draft=draft)
        return _pull(await self.call("POST", "pulls", asked))

    async def edit_pull(self, number: int, **changes: str) -> Pull:
        return _pull(await self.call("PATCH", f"pulls/{number}", changes))

    async def set_status(self, commit: str, state: Verdict, description: str) -> None:
        said = {"state": state, "context": CONTEXT, "description": headline(description, 140)}
        await self.call("POST", f"statuses/{commit}", said)

    async def ci_runs(self, commit: str) -> list[CiRun]:
        """The latest of each name, less handrail's own."""
        latest: dict[str, Json] = {}
        async for each in self.listed(f"commits/{commit}/statuses"):
            if each["id"] > latest.get(each["context"], {"id": -1})["id"]:
                latest[each["context"]] = each
        return [_status(each) for name, each in latest.items() if name != CONTEXT]

    async def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return self._read(await self.answer(method, path, body))

    async def answer(self, method: str, path: str, body: Json | None = None) -> Answer:
        answer = await self.send(method, f"repos/{self.repository}/{path}", body)
        if answer.status >= 300:
            raise self._explained(answer, path)
        return answer

    async def listed(self, path: str, inside: str = "", **query: str) -> AsyncIterator[Json]:
        """`inside` names the list, where an answer holds more than that."""
        for page in range(1, MOST_PAGES + 1):
            asked = urlencode(query | {self.page_size: PAGE, "page": page})
            answer = await self.answer("GET", f"{path}?{asked}")
            read = self._read(answer)
            for each in (read[inside] if inside else read) or ():
                yield each
            if 'rel="next"' not in answer.headers.get("link", ""):
                return

    def _read(self, answer: Answer) -> Any:
        try:
            return json.loads(answer.text or "null")
        except (ValueError, RecursionError):
            fix = f'Correct forge.hosts."{self.host}".'
            raise ForgeError(f"{self.host} does not answer as a forge. {fix}") from None

    def _issue(self, found: Json) -> Issue:
        opening = comment(found, "issue")
        return Issue(self.repository, found["number"], found["title"], found["html_url"], opening)

    def _explained(self, answer: Answer, path: str) -> ForgeError:
        status, said, now = answer.status, _complaint(answer.text), time.time()
        spent = answer.headers.get("x-ratelimit-remaining") == "0" or "rate limit" in said.lower()
        if status == 429 or (status == 403 and spent):
            wait = resets.retry_after(answer.headers, now)
            until = now + (wait or resets.limit_reset(answer.headers, "", now) or 60)
            text = f"{self.host} has limited your requests. Try again after {clock(until)}."
            return ForgeError(text, status, until)
        fix = {
            401: f"Your login is missing or has expired. {self.log_in}",
            403: f"Your login may not do that. {self.log_in}",
            404: f"Check the number, and that your login may see it. {self.log_in}",
            301: "The repository has moved. Correct the URL of its remote.",
        }.get(status, "Try again later." if status >= 500 else "Put that right, and try again.")
        where = f"{self.repository}/{path.partition('?')[0]}"
        return ForgeError(f"{self.host} refused {where}: {said or status}. {fix}", status)


@contextmanager
def understood(forge: Forge) -> Iterator[Forge]:
    """For JSON that lacks what the forge's API promises, as a proxy's page of its own does."""
    try:
        yield forge
    except (LookupError, TypeError, AttributeError) as error:
        fix = f'Try again, or correct forge.hosts."{forge.host}".'
        raise ForgeError(f"{forge.host} answered in the wrong shape ({error}). {fix}") from error


def comment(found: Json, kind: str, place: str = "") -> Comment:
    author = (found.get("user") or {}).get("login", "someone")
    code = "\n".join((found.get("diff_hunk") or "").splitlines()[-4:])
    return Comment(f"{kind}/{found['id']}", author, found.get("body") or "", place, code)


def _pull(found: Json) -> Pull:
    state: Any = "merged" if found.get("merged") or found.get("merged_at") else found["state"]
    merged_as = found.get("merge_commit_sha") or "" if state == "merged" else ""
    head, body, draft = found["head"]["sha"], found.get("body") or "", bool(found.get("draft"))
    return Pull(found["number"], found["html_url"], state, head, body, draft, merged_as)


def _status(found: Json) -> CiRun:
    said = found.get("state") or found.get("status")
    state: Verdict = "pending" if said == "pending" else "success"
    output = "\n".join(filter(None, (found.get("description"), found.get("target_url"))))
    failed = said in ("failure", "error")
    return CiRun(f"status/{found['id']}", found["context"], "failure" if failed else state, output)


def _complaint(text: str) -> str:
    """Every message in an error, since GitHub keeps the telling one in a list."""
    found = re.findall(r'"message": ?"((?:[^"\\]|\\.)*)"', text[:10_000])
    return headline(plain(": ".join(found).replace('\\"', '"').replace("\\n", " ")), 300).rstrip(
        "."
    )
