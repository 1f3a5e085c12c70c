"""Ending asyncio tasks."""

import asyncio


async def end_tasks(*tasks: asyncio.Task[object]) -> None:
    """Cancel them, and wait for their clean-up. What they raise is dropped."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
