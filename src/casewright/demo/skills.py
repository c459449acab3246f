"""The demo's skills: a made-up history of sessions, and real runs of the stand-in agent."""

from casewright.base.formats.documents import json_line
from casewright.base.project import ProjectFolder
from casewright.base.storage.files import write_atomic
from casewright.runs.engine.controls import Controls
from casewright.skills.case_sets import require_queries
from casewright.skills.catalog import PROFILES, build_catalog
from casewright.skills.runtime import RuntimeOptions, plan_runtime, preflight
from casewright.skills.skill import open_skill
from casewright.skills.triggers import TriggerOptions, plan_trigger

SESSIONS = {
    "monday": {
        "can you tell the person with the cracked teapot that their money is on its way": "refund-letter",
        "order 7731 never turned up, where did it get to": "parcel-trace",
    },
    "tuesday": {
        "the returned order was late and its parcel is missing, trace it before we refund": "parcel-trace",
        "reply to the boots return, we paid them back this morning": "refund-letter",
        "what do we need to buy in before the weekend": "stock-report",
    },
}


def write_history(project: ProjectFolder) -> None:
    """In the shape of Claude Code's transcripts."""
    for name, turns in SESSIONS.items():
        records = []
        for number, (prompt, skill) in enumerate(turns.items()):
            load = {"type": "tool_use", "id": f"call-{number}", "name": "Skill", "input": {"skill": skill}}
            records.append({"type": "user", "cwd": "shop", "message": {"role": "user", "content": prompt}})
            records.append({"type": "assistant", "message": {"role": "assistant", "content": [load]}})
        write_atomic(project.root / "history" / f"{name}.jsonl", b"".join(map(json_line, records)))


def measure_skill(project: ProjectFolder, agent: str, controls: Controls) -> None:
    skill = open_skill(project.root / "skills/refund-letter")
    catalog = build_catalog(skill.folder.parent, PROFILES["claude-code"])
    watched = TriggerOptions(agent, name="refund-trigger")
    with plan_trigger(project, catalog, skill, require_queries(skill), watched) as experiment:
        experiment.carry_out(controls)
    with plan_runtime(project, skill, preflight(skill), RuntimeOptions(agent, trials=2, name="refund")) as experiment:
        experiment.carry_out(controls)
