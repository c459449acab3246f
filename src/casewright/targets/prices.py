"""What a call costs: by the target's own prices, or else by those that `genai-prices` was installed with."""

from collections.abc import Callable
from functools import partial

from casewright.conversations.conversation import Usage
from casewright.targets.models.listings import listing_of
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Prices, TargetSettings

Pricing = Callable[[Usage], float]


def pricing_of(settings: TargetSettings) -> Pricing | None:
    if settings.prices:
        return partial(_priced, prices=settings.prices)
    listing = listing_of(settings) if isinstance(settings, ModelSettings) else None
    return listing.cost if listing else None


def _priced(usage: Usage, prices: Prices) -> float:
    read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
    parts = [
        (max(usage.input_tokens - read - written, 0), prices.input),
        (read, prices.cached_input),
        (written, prices.cache_write),
        (usage.output_tokens, prices.output),
    ]
    return sum(tokens * (prices.input if price is None else price) for tokens, price in parts) / 1e6
