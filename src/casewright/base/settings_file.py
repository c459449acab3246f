"""Writing `casewright.toml`, so that its comments survive."""

from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.formats.models import validated
from casewright.base.project import ProjectFolder, checked_name
from casewright.base.settings import Settings, load_settings
from casewright.base.storage.files import read_text, rewrite, write_atomic

TEMPLATE = """\
# Casewright's settings. Keys never go here: name the variable that holds one.

# [defaults]
# target = "local"
# judge = "claude"
# concurrency = 8

# Any server that speaks OpenAI's chat API: OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter, LiteLLM.
# [targets.local]
# kind = "openai"
# base_url = "http://127.0.0.1:11434/v1"
# model = "MODEL"
# params = { temperature = 0 }

# [targets.claude]
# kind = "anthropic"
# model = "MODEL"
# api_key_env = "ANTHROPIC_API_KEY"
# prices = { input = 3, output = 15 }  # for a million tokens

# A program that reads {prompt, input, case, vars, trial} as JSON on stdin, and prints its answer.
# [targets.bot]
# kind = "command"
# command = ["python3", "bot.py"]

# [targets.app]
# kind = "python"
# function = "myapp.agent:answer"
"""


def create_settings(project: ProjectFolder) -> bool:
    """Write the starting file. False when there already is one."""
    if project.settings_file.exists():
        return False
    write_atomic(project.settings_file, TEMPLATE)
    return True


def add_target(project: ProjectFolder, name: str, settings: dict[str, Any]) -> list[str]:
    """A command is written as it is given. Returns a warning for each path in it that other machines may lack."""
    import tomlkit

    path = project.settings_file
    if checked_name(name, "target") in load_settings(project).targets:
        raise UsageError(f"there already is a target {name!r}", place=path, remedy="Choose another name.")
    validated(Settings.model_validate, {"targets": {name: settings}}, "the new target")
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE)
    document.setdefault("targets", tomlkit.table(is_super_table=True))[name] = settings
    rewrite(path, tomlkit.dumps(document))
    remedy = "To share the project, write a path from its folder, a program's bare name, or {python}."
    words = (word.rpartition("=")[2] for word in settings.get("command", ()))
    return [f"{word} is a path of this machine. {remedy}" for word in words if Path(word).is_absolute()]


def remove_target(project: ProjectFolder, name: str) -> None:
    """A default that names it goes too."""
    import tomlkit

    load_settings(project).target_name(name)
    document: Any = tomlkit.parse(read_text(project.settings_file))
    del document["targets"][name]
    for role in ("target", "judge"):
        if document.get("defaults", {}).get(role) == name:
            del document["defaults"][role]
    rewrite(project.settings_file, tomlkit.dumps(document))
