"""Work that would hold the screen up, such as loading a model's client, on a thread of its own."""

import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Not one of asyncio's threads: quitting would wait for that, and so for a silent endpoint."""
    import asyncio
    from concurrent.futures import Future

    done: Future[T] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(asyncio.run(work()))
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, name="in_thread", daemon=True).start()
    return await asyncio.wrap_future(done)
