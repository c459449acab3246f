"""What a call costs: by the target's own prices, or else by those that `genai-prices` was installed with."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from casewright.conversations.conversation import Usage
from casewright.conversations.spans.span import Span
from casewright.targets.models.listings import PriceListing, listing_of
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Prices, TargetSettings

Pricing = Callable[[Usage], float]


def pricing_of(settings: TargetSettings) -> Pricing | None:
    if settings.prices:
        return partial(_priced, prices=settings.prices)
    listing = listing_of(settings) if isinstance(settings, ModelSettings) else None
    return listing.cost if listing else None


def cost_of_spans(paid: Sequence[Span]) -> float | None:
    """As recorded, or else by the model that each names. Unknown unless that of every call is known."""
    costs = [_listed_cost(span) if span.cost is None else span.cost for span in paid]
    return None if None in costs or not costs else sum(filter(None, costs))


def _listed_cost(span: Span) -> float | None:
    # A transcript has only the sum of many calls, which may have gone to several models.
    is_one_call = span.kind != "whole" or span.format == "messages"
    if is_one_call and span.usage and not span.usage.is_partial and (name := span.metadata.get("model")):
        with suppress(LookupError, ValueError):
            return listing.cost(span.usage) if (listing := _listing_named(str(name))) else None
    return None


@lru_cache(maxsize=256)
def _listing_named(model: str) -> PriceListing | None:
    from genai_prices.data_snapshot import get_snapshot  # It is slow to import.

    with suppress(LookupError, ValueError):
        return PriceListing(*get_snapshot().find_provider_model(model, None, None, None), ())
    return None


def _priced(usage: Usage, prices: Prices) -> float:
    read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
    parts = [
        (max(usage.input_tokens - read - written, 0), prices.input),
        (read, prices.cached_input),
        (written, prices.cache_write),
        (usage.output_tokens, prices.output),
    ]
    return sum(tokens * (prices.input if price is None else price) for tokens, price in parts) / 1e6
