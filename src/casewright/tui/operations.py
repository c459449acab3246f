"""Operations in the workbench: a form made from the parameters, and the answer drawn as blocks."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from casewright.base.errors import MissingValueError, UsageError
from casewright.base.text import one_line
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.samples.filters import Filters, parse_query
from casewright.operations.answers import Answer, Line, Passage, Table
from casewright.operations.catalog import Operation, operation_of
from casewright.operations.completions import offered
from casewright.operations.context import Context
from casewright.operations.parameters import Parameter
from casewright.operations.selection import SamplingFlags
from casewright.programs.processes import find_program
from casewright.tui.dialogs.form import EDITOR_ROWS, Answers, Form, Question, listed, titled, unlisted
from casewright.tui.dialogs.models import ServerModels
from casewright.tui.dialogs.notice import Notice
from casewright.tui.display import ACCENT, BAD, GOOD, WARN, Block, safe
from casewright.tui.session import JobResult, Session
from casewright.tui.views.charts import table, whole_table
from casewright.tui.work import BackgroundTask

T = TypeVar("T")

STYLES = {"plain": "", "strong": "bold", "good": GOOD, "bad": BAD, "caution": WARN, "new": ACCENT}
SWITCH = {"": None, "yes": True, "no": False}
CHOSEN_FROM = ("targets", "judges")
"""Offers that are few enough to turn through. A model that needs no settings can be typed in their place."""
FOR_A_TERMINAL = ("dry_run", "quiet")
"""A form has a preview for the one, and no use for the other."""
NEEDLESS = {"ci": ("no_cache",)}
"""It asks afresh anyway, unless told to reuse grades."""
LABELS = {"out": "output file"}
ITEMS_WIDTH, MOST_ROWS_OF_ITEMS = 50, 4
_FLAG_OR_COMMAND = re.compile(r"`[^`]*`|(?<![\w-])--?[a-z][a-z-]*")
BY_LINES = "Write one on each line."
BY_COMMAS = "Put commas between them, and double quotes around one that holds a comma."
FILTER = Question("filter", hint="all active cases; or class:NAME, tag:NAME, sample:NAME and other filters")


class WorkbenchContext(Context):
    """An operation's context in the workbench. Its warnings are shown as they come, and a job shows its progress."""

    def __init__(
        self, session: Session, job: BackgroundTask | None = None, watch: Callable[[str], None] | None = None
    ) -> None:
        super().__init__(session.project.root)
        self.project, self.dataset, self._job = session.project, session.dataset, job or BackgroundTask("")
        self.stop, self._watch = self._job.stop, watch or session.warn
        self._shown: list[Passage] = []

    @classmethod
    def quiet(cls, session: Session, job: BackgroundTask | None = None) -> "WorkbenchContext":
        """For a caller that shows the warnings in its own way."""
        return cls(session, job, lambda _: None)

    def show(self, text: Iterable[Passage]) -> None:
        self._shown += text

    def tell(self, message: str | Table) -> None:
        super().tell(message)
        if isinstance(message, str):
            self._watch(message)

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._job.label = label
        self._job.report(done, total)

    def told(self, answer: Answer[Any]) -> list[Block]:
        """The answer's text, and then the warnings."""
        text = [*self._shown, *answer.text]
        warnings = (Line(f"! {one}", "caution") if isinstance(one, str) else one for one in self.warnings)
        return list(drawn([*text, *warnings], whole=True))


def drawn(text: Iterable[Passage], *, whole: bool = False) -> Iterator[Block]:
    for passage in text:
        if isinstance(passage, Table):
            yield from (whole_table if whole else table)(passage.header, list(passage.rows))
        elif isinstance(passage, Line):
            yield safe(passage.text, STYLES[passage.tone])
        else:
            yield safe(passage.decode(errors="replace") if isinstance(passage, bytes) else passage)


def ask(
    session: Session,
    function: Callable[..., Answer[T]],
    title: str,
    asked: Sequence[str],
    done: Callable[[Answer[T]], object] | None = None,
    /,
    *,
    watch: Callable[[str], None] | None = None,
    opens: bool = False,
    long_preview: bool = False,
    defaults: Mapping[str, Callable[[Answers], str]] | None = None,
    **given: Any,
) -> None:
    """A form for the `asked` parameters, which start with what is `given` for them. The rest of that is passed on.

    A dry run is the preview. One that pays for calls must have been seen, and the work then goes on in the background.
    Without `done`, the answer is shown. `watch` is given the warnings as they come, in place of notifications.
    A `done` that `opens` something is put off while the user is busy elsewhere, and may be called again.
    Asking for "filter" gives one field, written as in a filter box, for all the filters.
    `defaults` work out what a field that is left empty stands for. A model that was chosen is offered the next time.
    """
    call = _FormCall(session, operation_of(function), asked, given)
    form = partial(Form, session, title, call.questions(defaults or {}), long_preview=long_preview)
    job = BackgroundTask(title)

    def work(answers: Answers) -> tuple[WorkbenchContext, Answer[T]]:
        here = WorkbenchContext(session, job, watch)
        return here, call.perform(here, answers)

    def finish(outcome: tuple[WorkbenchContext, Answer[T]]) -> None:
        here, answer = outcome
        session.look()
        if done and opens:
            session.present(job, JobResult(title, partial(done, answer)))
        elif done:
            done(answer)
        else:
            if isinstance(answer.value, RevisionReport):
                session.revised(answer.value)
            session.present(job, JobResult(title, partial(_show, session, title, here.told(answer))))

    def in_background(answers: Answers) -> None:
        session.work.background(job, partial(work, answers), finish)

    shown = call.preview if "dry_run" in call.operation.parameters else None
    if "max_calls" in call.operation.parameters:
        session.ask(form(dict, in_background, cost=shown))
    elif asked or shown or done:
        session.ask(form(work, finish, preview=shown, job=lambda: job))
    else:
        job.keys_before = session.work.keys
        session.work.write(partial(work, {}), finish, job=job)


def _show(session: Session, title: str, told: list[Block]) -> None:
    session.soon(session.app.clear_notifications)  # The notice says it all, the warnings too.
    session.ask(Notice(title, told))


class _FormCall:
    """An operation with the parameters that a form asks for, and those that are given to it."""

    def __init__(self, session: Session, operation: Operation, asked: Sequence[str], given: dict[str, Any]) -> None:
        self.operation, self._session, self._asked, self._given = operation, session, asked, given
        self._parameters = [operation.parameters[name] for name in asked if name != FILTER.name]
        models = [one for one in self._parameters if one.flag.offers in CHOSEN_FROM and one.shape == "one"]
        # A named eval has its own models, which one from an earlier form must not override.
        self._remembered = [] if operation.preset else models

    def questions(self, defaults: Mapping[str, Callable[[Answers], str]]) -> list[Question]:
        session, given = self._session, self._given
        start = given | {
            one.name: given.get(one.name) or session.models.get((self.operation.name, one.name))
            for one in self._remembered
        }
        found = {one.name: _question(WorkbenchContext(session), one, start.get(one.name)) for one in self._parameters}
        found |= {name: replace(found[name], default=default) for name, default in defaults.items()}
        if {"model", "base_url", "api_key_env"} <= found.keys() and "kind" in given:
            found["model"] = replace(found["model"], lookup=partial(ServerModels.chosen, session, given["kind"]))
        return [found.get(name, FILTER) for name in self._asked]

    def preview(self, answers: Answers) -> Iterator[Sequence[Block]]:
        here = WorkbenchContext.quiet(self._session)
        answer = self._call(here, answers, dry_run=True)
        limits = [one for one in self._parameters if one.name in ("max_calls", "max_cost")]
        text = [_naming_fields(one, limits) if isinstance(one, str) else one for one in answer.text]
        yield here.told(Answer(None, None, text))

    def perform(self, here: Context, answers: Answers) -> Answer[Any]:
        answer = self._call(here, answers)
        self._session.models |= {(self.operation.name, one.name): answers[_label(one)] for one in self._remembered}
        return answer

    def _call(self, here: Context, answers: Answers, **more: Any) -> Answer[Any]:
        typed = {one.name: _typed(here, one, answers[_label(one)]) for one in self._parameters}
        if FILTER.name in self._asked:  # Only what the query names, so that a named eval keeps its other filters.
            query, unnamed = vars(parse_query(answers[FILTER.name])), vars(Filters())
            typed |= {name: value for name, value in query.items() if value != unnamed[name]}
        with refusals_naming_fields(self._parameters):
            return self.operation(here, self._given | typed | more)


def ask_for_all(session: Session, operation: Operation) -> None:
    """The form of any operation. It starts from the selection, and has first what most people fill in."""
    filters = [name for name, group in operation.groups.items() if group is Filters]

    def rank(one: Parameter) -> tuple[bool, ...]:
        is_drawing = operation.groups.get(one.group) is SamplingFlags and one.name != "count"
        return not (one.is_required or one.is_positional), one.name not in ("out", "format"), is_drawing

    ordered = sorted(operation.parameters.values(), key=rank)
    names = (FILTER.name if one.group in filters and one.name != "sample" else one.name for one in ordered)
    asked = [name for name in dict.fromkeys(names) if name not in FOR_A_TERMINAL + NEEDLESS.get(operation.name, ())]
    ask(session, operation.function, operation.name, asked, **session.selection_for(operation))


def _label(parameter: Parameter) -> str:
    return parameter.flag.label or LABELS.get(parameter.name) or parameter.name.rstrip("_").replace("_", " ")


def _naming_fields(text: str, parameters: Sequence[Parameter]) -> str:
    """A form has fields, and not flags. A quoted command keeps its own."""
    fields = {flag: f"“{titled(_label(one))}”" for one in parameters for flag in one.spellings}
    return _FLAG_OR_COMMAND.sub(lambda found: fields.get(found[0], found[0]), text)


@contextmanager
def refusals_naming_fields(parameters: Sequence[Parameter]) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        cause, remedy = (_naming_fields(text, parameters) for text in (error.cause, error.remedy))
        kind = MissingValueError if isinstance(error, MissingValueError) else UsageError
        raise kind(cause, place=error.place, remedy=remedy) from error


def naming_limits(forecast: Answer[Any]) -> Answer[None]:
    """For a form of a pane's own, which has the field."""
    text = [one.replace("--max-calls", "“Max calls”") if isinstance(one, str) else one for one in forecast.text]
    return Answer(None, None, text)


def _takes_lines(parameter: Parameter) -> bool:
    """Sentences and values hold commas, so each has a line. Names share one."""
    flag = parameter.flag
    is_name = parameter.is_positional or parameter.kind is not str or flag.choices or flag.offers
    is_text = not is_name and (flag.metavar in ("", "TEXT") or "=" in flag.metavar)
    return parameter.shape == "pairs" or (parameter.shape == "many" and is_text)


def _question(here: Context, parameter: Parameter, start: Any) -> Question:
    flag, label = parameter.flag, _label(parameter)
    default = None if parameter.kind is bool and parameter.may_be_stored else parameter.default
    start = default if start is None and not parameter.is_required else start
    about, _, usual = (part.strip() for part in one_line(flag.help).partition("[default: "))
    hint = "required" if parameter.is_required else usual.removesuffix("]")
    if parameter.name == "trials" and parameter.kind is int and not hint:
        hint = f"{here.settings.defaults.trials}{', unless an eval sets it' if here.settings.evals else ''}"
    if parameter.kind is bool:
        word = next(word for word, value in SWITCH.items() if value is start)
        return Question(label, word, hint, options=list(SWITCH)[default is not None :], about=about)
    names = flag.choices or (offered(here, flag.offers) if flag.offers else [])
    if parameter.name == "command":
        return Question(label, shlex.join(start), about=about)
    is_path = parameter.kind is Path or flag.is_path or any(word in flag.metavar for word in ("FILE", "DIR", "PROMPT"))
    if parameter.shape != "one":
        items = [f"{k}={v}" for k, v in start.items()] if isinstance(start, Mapping) else list(map(str, start or ()))
        if _takes_lines(parameter):
            return Question(label, "\n".join(items), hint or flag.metavar, rows=2, about=f"{about} {BY_LINES}".strip())
        about = f"{about} {BY_COMMAS}".strip()
        typed = unlisted(items)  # One row would show only the end of a long list.
        rows = 1 if is_path else min(MOST_ROWS_OF_ITEMS, len(typed) // ITEMS_WIDTH + 1)
        return Question(label, typed, hint, rows, suggestions=names, about=about, is_path=is_path, is_list=True)
    value = "" if start is None else str(start)
    if flag.choices or flag.offers in CHOSEN_FROM:
        options = [""] * (parameter.default is None or not names) + [*names]
        hint = hint or ("the default" if flag.offers == "judges" else "")  # One of the judges is "none".
        return Question(label, value or options[0], hint, options=options, is_open=not flag.choices, about=about)
    if flag.offers == "samples" and names:
        return Question(label, value, hint, options=["", *names], about=about)
    rows = EDITOR_ROWS if flag.is_long else 1
    return Question(label, value, hint, rows, suggestions=names, about=about, is_path=is_path)


def _typed(here: Context, parameter: Parameter, answer: str) -> Any:
    """The value of an answer. It is checked here too, so that a refusal names the question and not the flag."""
    value: Any = answer.strip() or None
    if parameter.flag.is_long:
        value = value and answer
    elif parameter.kind is bool:
        value = SWITCH[answer]
    elif parameter.name == "command":
        value = _command(here, answer)
    elif parameter.shape != "one":
        value = [row for row in answer.split("\n") if row.strip()] if _takes_lines(parameter) else listed(answer)
    replace(parameter, label=titled(_label(parameter))).read(value, here)
    # A field that was left at its default must not override a named eval.
    return None if value == str(parameter.default) and parameter.kind in (int, float) else value


def _command(here: Context, typed: str) -> list[str]:
    """Read as a shell would read it: split into words, of which the first must be a program."""
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise UsageError(f"the command cannot be read ({error})", remedy="Close its quotes.") from None
    if words:
        find_program(words[0], here.project.root)
    return words
