"""How `--help` groups commands: the everyday ones first. A command that is not named here is listed last."""

from collections.abc import Iterable

REST = "Upkeep"
SECTIONS = {
    "casewright": {
        "To begin": "init demo open",
        "Every day": "status dataset targets run runs",
        "With an agent in production": "traces judge ci",
        "To improve something": "prompt skill task",
    },
    "dataset": {
        "Every day": "import status ls show update",
        "To choose and share cases": "sample export",
        "To curate": "health note retire restore",
        "To find wrong answers": "suspects correct dismiss",
        "To write cases with a model": "draft extract review apply",
        "When a source changes": "drift accept cover ignore reanchor sections overrides",
        "History and git": "log undo diff merge",
    },
    "runs": {
        "Every day": "ls show trials grade compare history report",
        "To compare further": "blame arms prefer choose",
        "To grade again, or from elsewhere": "regrade agreement record import",
    },
    "traces": {
        "To bring traces in": "import listen",
        "To read them": "ls sample show note",
        "To find failure modes": "group propose accept modes rubric count check",
        "To follow them over time": "trend watch",
        "To make cases": "promote coverage similar",
    },
    "judge": {
        "To set one up": "add ls",
        "To check it": "disputes audit needs people",
        "To improve it": "example reword settle tune",
    },
    "prompt": {
        "The loop, in order": "init baseline diagnose try improve deliver",
        "To look back": "log diff best reveal",
        "To test its cases": "coverage",
        "For Prompt Rail's scripts": "gate call",
    },
    "skill": {
        "To look it over": "lint advise discover catalog",
        "To write its cases": "draft history review",
        "To measure and improve it": "trigger runtime tune",
    },
    "task": {"In order": "propose approve prepare run", "To look them over": "ls verify touched"},
}


def sections_of(topic: str, commands: Iterable[str]) -> dict[str, list[str]]:
    known = list(commands)
    sections = {
        title: [name for name in names.split() if name in known] for title, names in SECTIONS.get(topic, {}).items()
    }
    placed = {name for names in sections.values() for name in names}
    sections[REST if sections else "Commands"] = [name for name in known if name not in placed]
    return {title: names for title, names in sections.items() if names}
