"""Each hunk of a prompt's edit, with the cases that it broke and fixed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.mutation.blame.findings import Blame, Change, Finding
from casewright.mutation.blame.hunks import Hunk
from casewright.mutation.blame.repair import Repair
from casewright.operations.answers import Answer, some
from casewright.operations.runs.blame import blame
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import BAD, BLANK, GOOD, MUTED, WARN, Block, Clipped, dotted, heading, line, safe
from casewright.tui.keys import key
from casewright.tui.operations import ask
from casewright.tui.session import GoTo, Session, ShowRepair
from casewright.tui.views.diff import diff_blocks
from casewright.tui.widgets.text_view import TextView

CHANGES: dict[Change, tuple[str, str]] = {"broken": ("✗ broke ", BAD), "fixed": ("✓ fixed ", GOOD)}


def ask_to_blame(session: Session, base: str, candidate: str) -> None:
    def done(answer: Answer[Blame | None]) -> None:
        if answer.value:
            session.ask(BlameDialog(answer.value, answer.data["file"], answer.data["commands"]))

    ask(session, blame, f"Blame {base} → {candidate}", ["max_calls"], done, opens=True, base=base, candidate=candidate)


class BlameDialog(Dialog):
    DEFAULT_CSS = "BlameDialog > #box { width: 110; } BlameDialog #box TextView { height: auto; max-height: 85vh; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("blame.playground", "p", "Open the prompt with the harmful hunks undone", "repair in the playground"),
        key("blame.prompt", "y", "Copy that prompt", "copy it"),
        key("blame.commands", "c", "Copy the commands that send that prompt to the gate", "copy the commands"),
    ]

    def __init__(self, found: Blame, file: str | None, commands: Sequence[str]) -> None:
        super().__init__(f"Blame · {found.sides.base} → {found.sides.candidate.name}")
        self._found, self._file, self._commands = found, file, commands
        self._view = TextView()

    def contents(self) -> Iterable[Widget]:
        yield self._view

    def on_mount(self) -> None:
        self._view.show([*_blocks(self._found), *self._offer()])

    def _offer(self) -> Iterator[Block]:
        if self._file:
            yield from heading("With the harm undone", self._file)
            if self._found.lost:
                yield safe(f"That also gives up the fix of {some(self._found.lost)}.", WARN)
            yield from (safe(command, MUTED) for command in self._commands)

    def _copy(self, text: str | None, what: str) -> None:
        if not text:
            raise UsageError("There is no repaired prompt.")
        self.app.copy_to_clipboard(text)
        self.notify(f"Copied {what}.")

    def action_prompt(self) -> None:
        self._copy(self._found.repaired, "the prompt")

    def action_playground(self) -> None:
        if not (repair := Repair.of(self._found)):
            raise UsageError("There is no repaired prompt.")
        if not repair.places:
            raise UsageError("The prompt has no file to edit.", remedy=f"The repaired one is in {self._file}.")
        self.action_close()
        self.app.screen.post_message(GoTo("prompts", ShowRepair(repair)))

    def action_commands(self) -> None:
        self._copy("\n".join(self._commands), "the commands")


def _blocks(found: Blame) -> Iterator[Block]:
    """The most harmful hunk comes first."""
    inputs = {name: one_line(case.asked, 200) for name, case in found.sides.candidate.cases().items()}
    broken = sum(one.change == "broken" for one in found.findings)
    moved = f"{counted(broken, 'case')} broken and {len(found.findings) - broken:,} fixed"
    yield line((moved, "bold"), (f"  {counted(len(found.edit.hunks), 'hunk')}, {counted(found.calls, 'call')}", MUTED))
    if found.stopped:
        yield safe(f"! Unfinished: {found.stopped}", WARN)
    if found.sides.differences:
        yield safe(f"! More than the prompt differs: {', '.join(found.sides.differences)}.", WARN)
    for hunk in sorted(found.edit.hunks, key=lambda one: [-len(found.cases_of(one, way)) for way in CHANGES]):
        own = [one for one in found.findings if hunk.number in one.hunks]
        yield from _hunk(hunk, is_blamed=bool(own))
        for one in own:
            yield from _finding(one, inputs.get(one.case, ""))
    yield from heading("Not traced to a hunk") if found.unexplained else ()
    for one in found.unexplained:
        yield from _finding(one, inputs.get(one.case, ""))


def _hunk(hunk: Hunk, *, is_blamed: bool) -> Iterator[Block]:
    place = f"line {hunk.new_line}" if hunk.new_line else f"old line {hunk.old_line}"
    yield from heading(f"Hunk {hunk.number}", dotted(place, hunk.kind, None if is_blamed else "no case traced to it"))
    if hunk.old == hunk.new:
        yield safe(f"  {hunk.new}", MUTED) if hunk.new else BLANK
    else:
        yield from diff_blocks(hunk.old, hunk.new, side_by_side=False)


def _finding(finding: Finding, asked: str) -> Iterator[Block]:
    yield Clipped(line("  ", CHANGES[finding.change], one_line(asked, 60), (f"  {finding.case}", MUTED)))
    if finding.cause != "alone":
        yield safe(finding.reason, WARN).pad_left(4)
