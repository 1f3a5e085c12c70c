"""What a reply costs, from the table that ships inside genai-prices. Nothing is fetched."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handrail.core.model.target import Target
from handrail.core.model.wire.draft import Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


@dataclass(frozen=True)
class Price:
    provider: "Provider"
    model: "ModelInfo"

    @property
    def window(self) -> int | None:
        return self.model.context_window

    def of(self, tokens: Tokens) -> float | None:
        from genai_prices import Usage

        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_written,
        )
        try:
            return float(self.model.calc_price(usage, self.provider).total_price)
        except ValueError:  # The endpoint's counts contradict each other.
            return None


async def find_price(target: Target) -> Price | None:
    return await asyncio.to_thread(_look_up, target)


def _look_up(target: Target) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    table = get_snapshot()
    try:
        provider = table.find_provider(None, None, target.url)
    except LookupError:
        provider = None  # A gateway, most likely: the model's maker sets the price.
    try:
        name = target.model.removeprefix("models/")  # as Gemini lists them
        return Price(*table.find_provider_model(name, provider, None, None))
    except LookupError:
        return None
