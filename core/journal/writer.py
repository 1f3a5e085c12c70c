"""The journal's one writer in an event loop."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

import aiosqlite

from handrail.core.base.workspace import Workspace
from handrail.core.journal.connection import connect
from handrail.core.journal.transaction import Journal, Transaction

P = ParamSpec("P")
T = TypeVar("T")


class Writer(aiosqlite.Connection):
    """Runs whole transactions in order on aiosqlite's thread. Use it with `async with`.

    Statement by statement, tasks would share each other's transactions, and one that was
    cancelled before its commit would keep the lock.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(partial(connect, workspace), iter_chunk_size=64)
        self._workspace = workspace

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Once called, the transaction runs even if the caller is cancelled."""
        transact = Journal(self._conn, self._workspace).transact
        result: T = await self._execute(transact, change, *args, **kwargs)  # type: ignore[no-untyped-call]
        return result
