"""Choosing the kind of target for a provider."""

from typing import Any
from urllib.parse import urlsplit

from casewright.base.errors import DataError
from casewright.base.secrets import scrubbed_data
from casewright.files.formats.documents import leaves
from casewright.files.formats.models import validated
from casewright.promptfoo.providers.endpoints import http_target
from casewright.promptfoo.providers.models import SERVICES, model_target
from casewright.promptfoo.providers.programs import program_target, transform_command
from casewright.promptfoo.providers.provider import Provider
from casewright.promptfoo.references import NotCarriedError, is_file, with_function
from casewright.targets.kinds import TARGETS

READ = ("id", "label", "config", "prompts", "env", "transform")


def target_for(provider: Provider) -> dict[str, Any]:
    """Its table of casewright.toml. Raises `NotCarriedError` where it would not be asked or read as it was meant."""
    family, response = provider.id.partition(":")[0], None
    earlier = set(provider.new_files.texts)
    if family in ("echo", "exec", "python") or (is_file(provider.id) and with_function(provider.id)[0].endswith(".py")):
        target = program_target(provider)
    elif family in ("http", "https") or provider.id.startswith("{{"):
        target, response = http_target(provider)
    elif family in SERVICES:
        target = model_target(provider)
    else:
        raise NotCarriedError("no kind of target matches it")
    if (output := provider.written.get("transform")) or response:
        target["transform"] = transform_command(
            provider, response, output and str(output), is_structured=follows_a_schema(target)
        )
    provider.unread += [*provider.config, *(key for key in provider.written if key not in READ)]
    target = {key: value for key, value in target.items() if value not in (None, [], {})}
    if None in leaves(target):
        raise NotCarriedError("its settings hold a null, which TOML cannot")
    try:
        validated(TARGETS[target["kind"]].model_validate, target, provider.name)
    except DataError as error:
        raise NotCarriedError(error.cause) from None
    plans = [text for name, text in provider.new_files.texts.items() if name not in earlier and name.endswith(".json")]
    address = urlsplit(target.get("base_url", ""))  # A gateway's path has ids that look like keys.
    for field, value in (target | {"base_url": [address.netloc, address.query], "code": plans}).items():
        if scrubbed_data(value) != value:
            raise NotCarriedError(f"there is a key in its {field}. Take it out, or move it to a header")
    return target


def follows_a_schema(target: dict[str, Any]) -> bool:
    match target.get("params"):
        case {"response_format": {"type": "json_schema"}} | {"text": {"format": {"type": "json_schema"}}}:
            return True
    return False
