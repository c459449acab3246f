"""Providers and transforms that are programs. Each becomes a confined command, by way of a small script of ours."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from casewright.base.secrets import secrets_among
from casewright.files.formats.documents import with_texts
from casewright.programs.processes import PYTHON
from casewright.promptfoo.providers.provider import Provider
from casewright.promptfoo.references import CODE_SUFFIXES, FILE, NotCarriedError, is_file, with_function
from casewright.sandbox.cases import is_script, with_imports

ENVIRONMENTS = (".venv/bin/python", "venv/bin/python", ".venv/Scripts/python.exe")
_QUOTED_PATH = re.compile(r"""["']([\w./-]+\.\w+)["']""")


def program_target(provider: Provider) -> dict[str, Any]:
    files, config = provider.files, provider.config
    own = (files.project.relative(path) for name in ENVIRONMENTS if (path := files.folder / name).is_file())
    python = str(config.pop("pythonExecutable", None) or provider.setting("PROMPTFOO_PYTHON") or next(own, PYTHON))
    plan: dict[str, Any] = {"folder": files.project.relative(files.folder)}
    scripts: list[Path] = []
    if provider.id.startswith("exec:"):
        try:
            plan["command"] = shlex.split(provider.id.removeprefix("exec:"))
        except ValueError as error:
            raise NotCarriedError(f"its command cannot be read ({error})") from None
        scripts = [path for word in plan["command"] if _is_there(provider, path := files.folder / word)]
    elif provider.id != "echo":
        name, function = with_function(provider.id.removeprefix("python:"))
        scripts = files.matching(name)[:1]
        plan |= {"script": files.project.relative(scripts[0]), "function": function or "call_api"}
    plan["options"] = {"id": provider.id, "config": with_texts(files.loaded(config), provider.filled)}
    if any(secrets_among(plan)):
        raise NotCarriedError("its config holds a key, which the program should read from a variable")
    provider.config = {}
    if scripts:
        provider.notes.append(
            f"{provider.name} runs confined. If it needs the network, a key or more files, loosen its `sandbox`."
        )
    command = [python, provider.new_files.script("call_provider", ".py"), _stored(provider, "", plan)]
    target = {"kind": "command", "command": command, "output": "json", "sandbox": True, "tracing": False}
    return target | {"files": _needed_by(provider, scripts)}


def transform_command(
    provider: Provider, response: str | None, output: str | None, *, is_structured: bool
) -> list[str]:
    """For an endpoint's `transformResponse`, and then the provider's `transform`."""
    steps: list[dict[str, Any]] = []
    scripts = []
    for takes, code in (("response", response), ("output", output)):
        if code and is_file(code):
            name, function = with_function(code)
            scripts.append(path := provider.files.matching(FILE + name)[0])
            steps.append({"takes": takes, "script": provider.files.project.relative(path), "function": function})
        elif code:
            steps.append({"takes": takes, "code": code})
    if output and is_structured:
        steps[-1]["parsed"] = True
    if any(path.suffix == ".py" for path in scripts):
        if response:
            raise NotCarriedError("its response would go through both JavaScript and Python")
        plan = steps[0] | {"function": steps[0]["function"] or "get_transform", "folder": "."}
        words = [PYTHON, provider.new_files.script("call_provider", ".py"), _stored(provider, ".transform", plan)]
    else:
        words = ["node", provider.new_files.script("transform", ".cjs"), _stored(provider, ".transform", steps)]
    return [*words, *_needed_by(provider, scripts)]


def _stored(provider: Provider, part: str, plan: Any) -> str:
    text = json.dumps(plan, indent=2, ensure_ascii=False) + "\n"
    return provider.new_files.add(f"targets/{provider.name}", f"{part}.json", text)


def _is_there(provider: Provider, path: Path) -> bool:
    """A file of the project that is neither hidden nor one of Casewright's own, which hold the answers."""
    project = provider.files.project
    if len(path.name) > 255 or not (project.contains(path) and path.is_file()):
        return False
    parts = path.resolve().relative_to(project.root).parts
    return parts[0] not in ("dataset", "runs", "casewright.toml") and not any(one.startswith(".") for one in parts)


def _needed_by(provider: Provider, scripts: list[Path]) -> list[str]:
    """With the modules that they import, and the files that they name."""
    project = provider.files.project
    for script in (one for one in scripts if not project.contains(one)):
        raise NotCarriedError(f"{script.name} is outside the project")
    found = with_imports(scripts, project.root)
    for script in found:
        if script.suffix in CODE_SUFFIXES or is_script(script, project.root):
            for name in _QUOTED_PATH.findall(script.read_text(encoding="utf-8", errors="replace")):
                paths = ((start / name).resolve() for start in (script.parent, provider.files.folder))
                found += [one for one in dict.fromkeys(paths) if one not in found and _is_there(provider, one)]
    return list(dict.fromkeys(map(project.relative, found)))
