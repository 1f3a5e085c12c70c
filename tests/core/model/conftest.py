from contextlib import AsyncExitStack

import pytest

from handrail.core.model.client import Models


@pytest.fixture(params=["chat", "responses", "messages"])
def wire(request):
    return request.param


@pytest.fixture
async def connect(endpoint):
    """`await connect(wire=...)`: the worker's model. Keywords are settings of its endpoint."""
    async with AsyncExitStack() as stack:

        async def opened(settings=None, **address):
            settings = settings or endpoint.settings(endpoint=endpoint.address(**address))
            return await (await stack.enter_async_context(Models(settings))).get("worker")

        yield opened
