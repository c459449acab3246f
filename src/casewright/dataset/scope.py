"""Cases that are meant for some targets or prompts only, as their tags say."""

from collections.abc import Collection

ONLY_TARGET = "only-target:"
ONLY_PROMPT = "only-prompt:"


def is_meant_for(tags: Collection[str], target: str, prompt_file: str | None) -> bool:
    for prefix, name in ((ONLY_TARGET, target), (ONLY_PROMPT, prompt_file)):
        if any(tag.startswith(prefix) for tag in tags) and f"{prefix}{name}" not in tags:
            return False
    return True
