"""How `--help` groups commands: the everyday ones first. A command that is not named here is listed last."""

from collections.abc import Iterable

REST = "Upkeep"
# Said here in a line each, so that the first help imports no operation.
FIRST_COMMANDS = {
    "demo": "Explore an example project, with no API key.",
    "init": "Go from your own file of cases to a graded run.",
    "open": "Open the workbench, to read and grade replies.",
    "dataset import": "Read cases from a spreadsheet or a document.",
    "run": "Run cases against a model or your application.",
    "runs compare": "See what changed between two runs, and if it is noise.",
    "playground": "Edit a prompt beside its replies.",
    "prompt coverage": "Find the rules of a prompt that no case guards.",
    "runs blame": "Find the part of an edit that broke a case.",
    "ci": "Fail a build on a regression.",
}
SECTIONS = {
    "casewright": {
        "Groups of commands, each with its own --help": "dataset targets runs traces prompt judge skill task"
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
        "To have experts grade, and check the judge": "sheet agreement",
        "To grade again, or from elsewhere": "regrade record import",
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
        "To try an edit": "preview talk submit",
        "To test its cases": "coverage",
        "The loop, in order": "init baseline diagnose try improve deliver",
        "To look back": "log diff best reveal",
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
    known = [name for name in commands if topic != "casewright" or name not in FIRST_COMMANDS]
    sections = {
        title: [name for name in names.split() if name in known] for title, names in SECTIONS.get(topic, {}).items()
    }
    placed = {name for names in sections.values() for name in names}
    sections[REST if sections else "Commands"] = [name for name in known if name not in placed]
    return {title: names for title, names in sections.items() if names}
