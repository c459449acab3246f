"""A stand-in for a coding agent. It is NOT a language model.

It loads the installed skill whose description shares most words with the request, and says the lines that the skill
quotes. In a repository, it carries out each line of its prompt that reads: In `FILE`, replace `OLD` with `NEW`.
It prints its events as Claude Code does.
"""

import json
import re
import sys
from pathlib import Path

FEWEST_SHARED_WORDS = 2


def words(text: str) -> set[str]:
    return {word[:5] for word in re.findall("[a-z]{4,}", text.lower())} - {"when", "with", "that", "this", "custo"}


def main() -> None:
    request = json.load(sys.stdin)
    calls, said, fits = [], [], {}
    for path in sorted(Path(".claude/skills").glob("*/SKILL.md")):
        description = path.read_text(encoding="utf-8").partition("description:")[2].partition("\n")[0]
        fits[path] = len(words(description) & words(request["input"]))
    if fits and fits[best := max(fits, key=fits.__getitem__)] >= FEWEST_SHARED_WORDS:
        calls.append({"name": "Skill", "input": {"skill": best.parent.name}})
        said += re.findall("^> (.*)", best.read_text(encoding="utf-8"), re.MULTILINE)
    for name, old, new in re.findall("In `(.+)`, replace `(.+)` with `(.+)`", request["prompt"]):
        if Path(name).is_file() and old in (text := Path(name).read_text(encoding="utf-8")):
            Path(name).write_text(text.replace(old, new), encoding="utf-8")
            calls.append({"name": "Edit", "input": {"file_path": name}})
            said.append(f"I changed `{old}` to `{new}` in {name}.")
    uses = [{"type": "tool_use", "id": f"call-{number}", **call} for number, call in enumerate(calls)]
    result = {"type": "result", "subtype": "success", "result": "\n".join(said) or "I could not see what to do."}
    for event in ({"type": "assistant", "message": {"content": uses}}, result):
        sys.stdout.write(json.dumps(event) + "\n")


if __name__ == "__main__":
    main()
