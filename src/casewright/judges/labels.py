"""People's grades as something for a judge to learn from. One that has taught it can no longer test it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from casewright.base.errors import UsageError, choices
from casewright.base.text import both_ends, cut_short
from casewright.conversations.conversation import Conversation
from casewright.files.authors import now
from casewright.files.formats.jsonl import Appender
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.grading.guidance import GradedExample
from casewright.grading.identity import read_examples
from casewright.grading.judge import rubric_of, work_of
from casewright.judges.disputes import mark_that_counts
from casewright.review.opinions import Opinions
from casewright.review.queues import is_drawn
from casewright.runs.records import USED, StoredRun
from casewright.runs.results import Result, Results, conversation_of, distinct, input_of
from casewright.runs.rows import UsedGrade
from casewright.settings import JudgeSettings, load_settings, set_judge

MAX_EXAMPLE_TEXT = 4000


@dataclass(frozen=True)
class Label:
    run: StoredRun
    result: Result
    reply: Conversation
    marks: dict[str, bool]
    """By rubric line: whether people passed it."""

    @property
    def question(self) -> str:
        return both_ends(input_of(self.result.case), MAX_EXAMPLE_TEXT)

    @property
    def opening(self) -> str:
        """What chooses its part in a tuning. Were that to change, grades that a judge was tuned on would test it."""
        return cut_short(input_of(self.result.case), MAX_EXAMPLE_TEXT)

    def example(self, line: str) -> GradedExample:
        return GradedExample(
            input=self.question,
            output=both_ends(work_of(self.reply), MAX_EXAMPLE_TEXT),
            line=rubric_of(self.result.case)[line],
            verdict="pass" if self.marks[line] else "fail",
            reason=mark_that_counts(self.result, line).why,
            attempt=self.result.attempt,
        )


def labels_in(run: StoredRun, trials: Iterable[Result]) -> Iterator[Label]:
    """A line that is suspect, or that people have yet to settle, teaches nothing."""
    for result in distinct(one for one in trials if one.personal and one.outcome != "void" and not one.truncated):
        lines = {line.id for line in result.case.rubric} - set(Opinions.of(result).contested)
        marks = {line: mark == "pass" for line, mark in result.personal.items() if line in lines and mark != "invalid"}
        if marks and (reply := conversation_of(run, result)):
            yield Label(run, result, reply, marks)


def set_aside(run: StoredRun, trials: Iterable[Result], judge: str, purpose: str) -> None:
    """Keep these trials' grades out of the corrected rate, for good."""
    if fresh := [one for one in trials if not one.is_used]:
        with run.writing(), Appender(run.folder / USED) as rows:
            for one in fresh:
                rows.add(UsedGrade(attempt=one.attempt, judge=judge, purpose=purpose, at=now()).to_line())


def teachable(project: ProjectFolder, name: str) -> JudgeSettings:
    judges = {key: own for key, own in load_settings(project).judges.items() if not own.panel}
    if name not in judges:
        remedy = f"`casewright judge add NAME --target TARGET` makes one. {choices(name, judges)}"
        raise UsageError(f"{name} is not a named judge with a target of its own", remedy=remedy)
    return judges[name]


def given_up_for(results: Results, example: Result) -> list[Result]:
    """The trials whose grades an example sets aside.

    To take a hard trial out of a random draw leaves the easy ones behind, so then the whole draw goes with it.
    """
    taken = filter(is_drawn, results.trials) if is_drawn(example) and not example.is_used else [example]
    return [one for one in taken if not one.is_used]


def keep_example(results: Results, label: Label, line: str, judge: str) -> None:
    project = results.run.project
    own, example = teachable(project, judge), label.example(line)
    path = project.root / (file := own.examples or f"judges/{judge}.examples.jsonl")
    earlier = read_examples(path) if path.exists() else ()
    kept = [one for one in earlier if (one.attempt, one.line) != (example.attempt, example.line)]
    set_aside(results.run, given_up_for(results, label.result), judge, "example")
    write_atomic(path, b"".join(one.to_line() for one in (*kept, example)))
    if not own.examples:
        set_judge(project, judge, examples=file)
