"""An agent's browser, which keeps its page from one call to the next."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Self

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.text import clip, plain
from handrail.core.sandbox.chromium import browser_packages
from handrail.core.sandbox.link import CLOSING_SECONDS, Link, Started, runner_command
from handrail.core.sandbox.sandbox import HELPER_BYTES, Sandbox

IDLE_SECONDS = 1800.0
TAIL_BYTES = 4_000


class BrowserSession:
    def __init__(
        self,
        link: Link,
        command: Started,
        replies: asyncio.StreamReader,
        requests: asyncio.StreamWriter,
    ) -> None:
        self.link = link
        self._command = command
        self._replies = replies
        self._requests = requests
        command.ended.add_done_callback(lambda _: requests.close())

    @classmethod
    async def start(cls, sandbox: Sandbox, chromium: Path) -> Self:
        """It ends with the sandbox at the latest."""
        given = {"chromium": str(chromium), "root": str(sandbox.root), "idle": IDLE_SECONDS}
        imports = map(str, filter(None, [browser_packages()]))
        argv = runner_command("helper", "browser.stay", json.dumps(given), *imports)
        link = await sandbox.link()
        command = link.start(argv, sandbox.cwd, TAIL_BYTES, env=sandbox.variables, talks=True)
        try:
            line = await link.talk(command)
            streams = await asyncio.open_unix_connection(sock=line, limit=HELPER_BYTES)
        except BaseException:
            link.kill(command)
            raise
        return cls(link, command, *streams)

    @property
    def alive(self) -> bool:
        return not (self._requests.is_closing() or self._replies.at_eof())

    async def ask(self, request: Json, timeout: float) -> Json:
        """A call that does not get its answer, as when it is cancelled, ends the browser."""
        try:
            async with asyncio.timeout(timeout):
                self._requests.write(json.dumps(request).encode() + b"\n")
                with suppress(ConnectionError):
                    if reply := await self._replies.readline():
                        return dict(json.loads(reply))
            await asyncio.wait([self._command.ended], timeout=CLOSING_SECONDS)
            ended = self._command.ended.result() if self._command.ended.done() else {}
            why = ended.get("gone") or ended.get("error") or ended.get("output", "")
            raise HandrailError(f"The browser stopped. {clip(plain(why), 2_000)}".strip())
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                why = f"That took over {timeout:g} s"
            elif isinstance(error, ValueError):
                why = f"Its result is over the limit of {HELPER_BYTES >> 20} MiB"
            else:
                raise
            raise HandrailError(f"{why}, and the page was closed. Ask for less.") from error

    def close(self) -> None:
        self._requests.close()
        self.link.kill(self._command)
