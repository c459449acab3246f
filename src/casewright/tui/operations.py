"""Operations in the workbench: a form made from the parameters, and the answer drawn as blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from casewright.base.text import one_line
from casewright.dataset.samples.filters import parse_query
from casewright.operations.answers import Answer, Line, Passage, Table
from casewright.operations.catalog import Operation, operation_of
from casewright.operations.context import Context
from casewright.operations.offers import offered
from casewright.operations.parameters import Parameter
from casewright.tui.charts import table
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.dialogs.notice import Notice
from casewright.tui.display import ACCENT, BAD, GOOD, WARN, Block, safe
from casewright.tui.session import Session
from casewright.tui.work import Job

T = TypeVar("T")

STYLES = {"plain": "", "strong": "bold", "good": GOOD, "bad": BAD, "caution": WARN, "new": ACCENT}
SWITCH = {"": None, "yes": True, "no": False}
CHOSEN_FROM = ("targets", "judges")
"""Offers that are few and complete enough to be the only answers."""
FILTER = Question("filter", hint="all active cases; or class:NAME, tag:NAME and the other filters")


class Desk(Context):
    """An operation's context in the workbench. Its progress shows on a job, which can stop it."""

    def __init__(self, session: Session, job: Job | None = None, watch: Callable[[str], None] | None = None) -> None:
        super().__init__(session.project.root)
        self.project, self.dataset, self._job = session.project, session.dataset, job or Job("")
        self.stop, self._watch = self._job.stop, watch
        self._shown: list[Passage] = []

    def show(self, text: Iterable[Passage]) -> None:
        self._shown += text

    def warn(self, message: str | Table) -> None:
        super().warn(message)
        if isinstance(message, str):
            (self._watch or self._job.warn)(message)

    def progress(self, label: str, done: int, total: int) -> None:
        self._job.label = label
        self._job.report(done, total)

    def told(self, answer: Answer[Any]) -> list[Block]:
        """The answer's text, and then the warnings."""
        text = [*self._shown, *answer.text]
        warnings = (Line(f"! {one}", "caution") if isinstance(one, str) else one for one in self.warnings)
        return list(drawn([*text, *warnings]))


def drawn(text: Iterable[Passage]) -> Iterator[Block]:
    for passage in text:
        if isinstance(passage, Table):
            yield from table(passage.header, list(passage.rows))
        elif isinstance(passage, Line):
            yield safe(passage.text, STYLES[passage.tone])
        else:
            yield safe(passage.decode() if isinstance(passage, bytes) else passage)


def ask(
    session: Session,
    function: Callable[..., Answer[T]],
    title: str,
    asked: Sequence[str],
    done: Callable[[Answer[T]], object] | None = None,
    /,
    *,
    watch: Callable[[str], None] | None = None,
    long_preview: bool = False,
    **given: Any,
) -> None:
    """A form for the `asked` parameters, which start with what is `given` for them. The rest of that is passed on.

    A dry run is the preview. One that pays for calls must have been seen, and the work then goes on in the background.
    Without `done`, the answer is shown. `watch` is given the warnings as they come, in place of notifications.
    Asking for "filter" gives one field, written as in a filter box, for all the filters.
    """
    operation = operation_of(function)
    parameters = [operation.parameters[name] for name in asked if name != FILTER.name]
    questions = {one.name: _question(Desk(session), one, given.get(one.name)) for one in parameters}
    fields = [questions.get(name, FILTER) for name in asked]
    job, pays = Job(title), "max_calls" in operation.parameters

    def perform(here: Desk, answers: Answers, **more: Any) -> Answer[T]:
        typed = {one.name: _typed(one, answers[questions[one.name].name]) for one in parameters}
        typed |= vars(parse_query(answers[FILTER.name])) if FILTER.name in asked else {}
        return operation(here, given | typed | more)

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        here = Desk(session)
        yield here.told(perform(here, answers, dry_run=True))

    def work(answers: Answers) -> tuple[Desk, Answer[T]]:
        here = Desk(session, job, watch)
        return here, perform(here, answers)

    def finish(outcome: tuple[Desk, Answer[T]]) -> None:
        here, answer = outcome
        session.look()
        if done:
            done(answer)
        else:
            session.ask(Notice(title, here.told(answer)))

    def in_background(answers: Answers) -> None:
        session.work.background(job, lambda: work(answers), finish)

    if pays:
        session.ask(Form(session, title, fields, dict, in_background, cost=preview, long_preview=long_preview))
    else:
        shown = preview if "dry_run" in operation.parameters else None
        session.ask(
            Form(session, title, fields, work, finish, preview=shown, long_preview=long_preview, job=lambda: job)
        )


def ask_for_all(session: Session, operation: Operation) -> None:
    """The form of any operation, with every parameter."""
    ask(session, operation.function, operation.name, [name for name in operation.parameters if name != "dry_run"])


def _question(here: Context, parameter: Parameter, start: Any) -> Question:
    flag, label = parameter.flag, parameter.name.rstrip("_").replace("_", " ")
    start = parameter.default if start is None and not parameter.is_required else start
    hint = one_line(flag.help.replace("[default: ", "by default, ").replace("]", ""))
    if parameter.kind is bool:
        spelt = {value: word for word, value in SWITCH.items()}
        return Question(label, spelt[start], hint, options=list(SWITCH)[parameter.default is not None :])
    names = flag.choices or (offered(here, flag.offers) if flag.offers else [])
    if parameter.shape != "one":
        return Question(label, ", ".join(start or ()), hint or flag.metavar, suggestions=names)
    value = "" if start is None else str(start)
    if names and (flag.choices or flag.offers in CHOSEN_FROM):
        blank = [""] * (parameter.default is None)
        return Question(label, value or ("" if blank else names[0]), hint, options=[*blank, *names])
    return Question(label, value, hint, suggestions=names)


def _typed(parameter: Parameter, answer: str) -> Any:
    if parameter.kind is bool:
        return SWITCH[answer]
    return answer.strip() or None if parameter.shape == "one" else listed(answer)
