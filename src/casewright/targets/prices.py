"""What a call costs: by the target's own prices, or else by those that `genai-prices` was installed with."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from casewright.base.conversation import Usage
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Prices, TargetSettings

Tariff = Callable[[Usage], float]


def tariff_of(settings: TargetSettings) -> Tariff | None:
    if settings.prices:
        return partial(_priced, prices=settings.prices)
    if not isinstance(settings, ModelSettings):
        return None
    # The same model costs more at one provider than at another, and nothing on the user's own machine.
    url = settings.base_url if (settings.base_url or "").startswith("https:") else None
    provider = settings.priced_as or (None if settings.base_url else settings.kind.partition("-")[0])
    for seller in [{"provider_api_url": url}] * bool(url) + [{"provider_id": provider}] * bool(provider):
        tariff = partial(_listed, model=settings.model, seller=seller)
        with suppress(LookupError):
            tariff(Usage())
            return tariff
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


def _listed(usage: Usage, model: str, seller: dict[str, Any]) -> float:
    import genai_prices  # It is slow to import.

    read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
    counts = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, read + written),
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=usage.output_tokens,
    )
    return float(genai_prices.calc_price(counts, model, **seller).total_price)
