"""A model as `genai-prices` lists it: what its responses are billed for, and at what price."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from casewright.conversations.conversation import Usage
from casewright.targets.models.settings import ModelSettings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# For each kind of target: whose API it is, and what genai-prices calls that API.
APIS = {
    "openai": ("openai", "chat"),
    "openai-responses": ("openai", "responses"),
    "anthropic": ("anthropic", "anthropic"),
}
FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cached_input_tokens",
    "cache_write_tokens": "cache_write_input_tokens",
}
TIER_KEYS = ("service_tier", "speed")
USUAL_TIERS = ("default", "standard")


@dataclass(frozen=True)
class PriceListing:
    provider: "Provider"
    model: "ModelInfo"
    readers: "tuple[tuple[Provider, str], ...]"
    """Whose reading of which API to try, in order."""

    def read(self, answer: dict[str, Any], usage: Usage) -> Usage:
        """The usage with all else that the response is billed for. Neither reading knows every spelling."""
        counts = self._counts(answer)
        tokens = {name: max(getattr(usage, name), int(counts.get(unit, 0))) for unit, name in FIELDS.items()}
        details = {unit: count for unit, count in counts.items() if count and unit not in FIELDS}
        said = answer | answer["usage"]
        tier = {key: word for key in TIER_KEYS if isinstance(word := said.get(key), str) and word not in USUAL_TIERS}
        return usage.replace(**tokens, details=usage.details | details, tier=tier)

    def _counts(self, answer: dict[str, Any]) -> dict[str, Any]:
        for provider, flavor in self.readers:
            with suppress(ValueError):
                return vars(provider.extract_usage(answer, api_flavor=flavor)[1])
        return {}

    def cost(self, usage: Usage) -> float:
        tokens = {unit: getattr(usage, name) for unit, name in FIELDS.items()}
        read = usage.cached_input_tokens
        tokens["input_tokens"] = asked = max(usage.input_tokens, read + usage.cache_write_input_tokens)
        counts: dict[str, Any] = usage.details | tokens
        if read and (audio := counts.get("input_audio_tokens")):
            # Chat responses do not say how much of the audio was cached, so it is as little as the counts allow.
            counts.setdefault("cache_audio_read_tokens", max(audio + read - asked, 0))
        try:
            return self._cost(counts, usage.tier)
        except ValueError:  # The parts add up to more than their whole.
            return self._cost(tokens, usage.tier)

    def _cost(self, counts: dict[str, Any], tier: dict[str, str]) -> float:
        from genai_prices import Usage as Counts

        return float(self.model.calc_price(Counts(**counts), self.provider, price_context=tier).total_price)


def listing_of(settings: ModelSettings) -> PriceListing | None:
    """The same model costs more at one provider than at another, and nothing on the user's own machine."""
    url = settings.base_url if (settings.base_url or "").startswith("https:") else None
    maker, flavor = APIS.get(settings.kind, APIS["openai"])
    named = settings.priced_as or (None if settings.base_url else maker)
    if settings.prices or not (url or named):
        return None
    from genai_prices.data_snapshot import get_snapshot  # It is slow to import.

    listed = get_snapshot()
    for seller, address in [(None, url)] * bool(url) + [(named, None)] * bool(named):
        with suppress(LookupError):
            provider, model = listed.find_provider_model(settings.model, None, seller, address)
            # A proxy answers in the API's usual way, whoever is behind it.
            speakers = [provider] * bool(address) + [listed.find_provider(None, maker, None)]
            return PriceListing(provider, model, tuple(pair for one in speakers for pair in _reader(one, flavor)))
    return None


def _reader(provider: "Provider", flavor: str) -> "list[tuple[Provider, str]]":
    known = {one.api_flavor for one in provider.extractors or ()}
    return [(provider, one) for one in (flavor, "default") if one in known][:1]
