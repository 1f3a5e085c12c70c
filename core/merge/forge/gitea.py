"""Gitea and Forgejo, through their API."""

import asyncio
from base64 import b64encode
from contextlib import suppress

from handrail.core.base.errors import HandrailError
from handrail.core.base.network import obstacle, open_client
from handrail.core.base.record import Json
from handrail.core.merge.forge.forge import (
    SECONDS,
    Answer,
    CiRun,
    Comment,
    Forge,
    ForgeError,
    comment,
)

PROBE_SECONDS = 5.0
RECENT_JOBS = 100
NOT_MERGEABLE = 405  # also for a moment after each push, while it looks for conflicts
MERGE_PAUSES = (0.5, 1, 2, 4, 8)


class Gitea(Forge):
    page_size = "limit"

    def __init__(self, host: str, repository: str, url: str) -> None:
        super().__init__(host, repository)
        self.log_in = f'Put a token that can write issues and code in forge.hosts."{host}".token.'
        self._url = url.rstrip("/")
        self._headers: dict[str, str] = {}

    def use_token(self, token: str) -> None:
        self._headers = {"Authorization": f"token {token}"}

    def use_login(self, name: str, password: str) -> None:
        login = b64encode(f"{name}:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}"}

    async def send(
        self, method: str, path: str, body: Json | None, seconds: float = SECONDS
    ) -> Answer:
        import httpx2

        url = f"{self._url}/api/v1/{path}"
        try:
            async with open_client(url, timeout=seconds, headers=self._headers) as client:
                got = await client.request(method, url, json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL, HandrailError, UnicodeError) as error:
            found = obstacle(error, url)
            why = found.said if found else str(error) or "no answer"
            fix = (found and found.fix) or "Try again when the network is back"
            raise ForgeError(f"Cannot reach {self._url} ({why}). {fix}.") from None
        return Answer(got.status_code, got.headers, got.text)

    async def is_there(self) -> bool:
        """Asked with no login, which one that is private refuses in its own words."""
        with suppress(ForgeError):
            answer = await self.send("GET", "version", None, PROBE_SECONDS)
            return answer.text.startswith(('{"version"', '{"message":"Only signed in user'))
        return False

    def new_pull(self, title: str, *, draft: bool) -> Json:
        return {"title": f"WIP: {title}" if draft else title}

    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]:
        def place(found: Json) -> str:
            if line := found.get("position"):
                return f"{found['path']}:{line}"
            return f"{found['path']}:{found['original_position']} (a line that was removed)"

        return [
            comment(each, "line", place(each))
            for review in reviews
            if review.get("comments_count")
            for each in await self.call("GET", f"pulls/{number}/reviews/{review['id']}/comments")
            if not each.get("resolver")
        ]

    async def log_of(self, run: CiRun, commit: str) -> str:
        """Its own Actions name a status `WORKFLOW / JOB (EVENT)`."""
        listed = await self.call("GET", f"actions/jobs?status=failure&limit={RECENT_JOBS}")
        for job in listed.get("jobs") or ():
            if job["head_sha"] == commit and f"/ {job['name']} (" in run.name:
                return (await self.answer("GET", f"actions/jobs/{job['id']}/logs")).text
        return ""

    async def merge(self, number: int, head: str, *, squash: bool) -> None:
        how = {"Do": "squash" if squash else "merge", "head_commit_id": head}
        for pause in (*MERGE_PAUSES, None):
            try:
                await self.call("POST", f"pulls/{number}/merge", how)
                return
            except ForgeError as error:
                if error.status != NOT_MERGEABLE or pause is None:
                    raise
                await asyncio.sleep(pause)
