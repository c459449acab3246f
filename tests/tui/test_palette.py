"""Every operation has a form, made from its parameters."""

from hypothesis import given
from hypothesis import strategies as st

from casewright.operations.catalog import all_operations
from casewright.tui.dialogs.form import listed, unlisted
from casewright.tui.operations import ask_for_all
from tests.tui.driving import piloted, workbench


async def choose(user, name):
    await user.press("ctrl+p")
    await user.type(name)
    await user.sees(next(one.about for one in all_operations() if one.name == name)[:30])
    await user.press("enter")
    await user.sees(f"─ {name} ─")


async def fill(user, label, text):
    place = list(user.app.screen.answers).index(label)
    user.app.screen.set_focus(user.app.screen.query(".answer")[place])
    await user.type(text)


@piloted
async def test_every_operations_form_fits_and_writes_nothing_by_opening(here):
    here.apply([{"id": "a", "input": "hello"}])
    before = here.files()
    async with workbench(here) as user:
        offered = {command.title for command in user.app.get_system_commands(user.app.screen)}
        assert {one.name for one in all_operations()} - offered == {"demo", "prompt call"}
        for operation in [one for one in all_operations() if one.name in offered]:
            ask_for_all(user.app.session, operation)
            await user.press("shift+tab")
            last = list(getattr(user.app.screen, "answers", [operation.name]))[-1]
            assert f" {last} " in user.screen.lower(), user.screen
            user.hammer("escape")
            await user.settle()
    assert here.files() == before


@piloted
async def test_a_refusal_names_the_field_and_the_change_can_be_undone(here):
    here.apply([{"id": "a", "input": "hello"}])
    async with workbench(here) as user:
        await choose(user, "dataset update")
        await user.type("a")
        await fill(user, "tag add", 'plain, "late, lost"')
        await fill(user, "rubric add", "Is kind, and brief")
        await fill(user, "why", "a test")
        await fill(user, "if rev", "x")
        await user.press("ctrl+s")
        assert "If rev cannot be 'x'" in user.screen
        await user.press("backspace", "ctrl+s")
        assert "revision 2" in user.screen.lower()
        case = here.dataset.case("a")
        assert (set(case.tags), list(case.lines.values())) == ({"plain", "late, lost"}, ["Is kind, and brief"])
        await user.press("escape", "u")
    assert not here.dataset.case("a").tags


@piloted
async def test_a_paid_command_states_its_calls_and_then_shows_its_answer(here):
    here.apply([{"id": name, "input": "hello", "class": name} for name in "ab"])
    here.function("bot", "return input")
    async with workbench(here) as user:
        await choose(user, "run")
        await fill(user, "name", "first")
        await fill(user, "filter", "class:b")
        assert "1 call" in user.screen
        await user.press("ctrl+s")
        await user.sees("first")
    assert [row["case"] for row in here.rows("runs/first/trials.jsonl")] == ["b"]


@given(st.lists(st.text('ab ,"').map(str.strip).filter(bool)))
def test_a_list_survives_its_field(items):
    assert listed(unlisted(items)) == items
