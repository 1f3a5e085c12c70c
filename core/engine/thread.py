"""Runs the engine on a thread of its own, where a stalled terminal cannot hold it up."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from handrail.core.base.redaction import redact
from handrail.core.base.workspace import Workspace
from handrail.core.engine.engine import Assembly, Engine
from handrail.core.journal.lock import EngineLock
from handrail.core.journal.transaction import Journal
from handrail.core.journal.writer import Writer

LOCK_POLL_SECONDS = 0.25


class EngineThread(threading.Thread):
    """Waits for the workspace's lock, then is its engine. Any thread may call these methods."""

    def __init__(self, workspace: Workspace, assembly: Assembly) -> None:
        super().__init__(name="engine")
        self.leading = threading.Event()  # set once this is the workspace's engine
        self.error: BaseException | None = None  # what ended it, if not a request or idleness
        self._workspace = workspace
        self._assembly = assembly
        self._guard = threading.Lock()
        self._live: tuple[asyncio.AbstractEventLoop, Engine] | None = None
        self._requests: list[Callable[[Engine], None]] = []
        self._unwanted = threading.Event()

    def stop(self, *, drain: bool = False) -> None:
        """End now, or with `drain` once the steps in flight are stored. Does not wait."""
        self._unwanted.set()
        self._tell(lambda engine: engine.stop(drain=drain))

    def end_when_idle(self) -> None:
        """End once nothing can go on without a person. Another live engine is waited out."""
        self._tell(lambda engine: setattr(engine, "until_idle", True))

    def give_way(self, seconds: float) -> None:
        """Stand still until that long from now, and so leave the interpreter to the caller."""
        until = time.monotonic() + seconds
        if self.leading.is_set():
            self._tell(lambda _: time.sleep(max(0, until - time.monotonic())))

    def run(self) -> None:
        lock = EngineLock(self._workspace)
        handler = logging.FileHandler(self._workspace.state / "engine.log", delay=True)
        handler.setFormatter(_Redacting("%(asctime)s %(name)s %(message)s"))
        logging.getLogger().addHandler(handler)
        try:
            # Opened before the lock is held, because a migration takes the lock itself.
            with closing(Journal.open(self._workspace)) as journal:
                while not lock.acquire():
                    if self._unwanted.wait(LOCK_POLL_SECONDS):
                        return
                asyncio.run(self._lead(journal))
        except BaseException as error:
            self.error = error
        finally:
            lock.release()
            logging.getLogger().removeHandler(handler)
            handler.close()

    async def _lead(self, journal: Journal) -> None:
        writer = Writer(self._workspace)
        async with writer:
            engine = Engine(self._assembly, journal, writer)
            with self._guard:
                self._live = (asyncio.get_running_loop(), engine)
                for request in self._requests:
                    request(engine)
            self.leading.set()
            await engine.run()

    def _tell(self, request: Callable[[Engine], None]) -> None:
        with self._guard:
            if self._live is None:
                self._requests.append(request)
                return
            loop, engine = self._live
        with suppress(RuntimeError):  # It has ended already.
            loop.call_soon_threadsafe(request, engine)


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return str(redact(super().format(record)))
