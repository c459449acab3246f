"""Every operation has a form, made from its parameters."""

from hypothesis import given
from hypothesis import strategies as st

from casewright.operations.catalog import all_operations
from casewright.tui.dialogs.form import listed, unlisted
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
async def test_every_operation_has_a_form_and_the_longest_scrolls_to_its_end(here, monkeypatch):
    async with workbench(here) as user:
        offered = {one.title: one.callback for one in user.app.get_system_commands(user.app.screen)}
        assert {one.name for one in all_operations()} - offered.keys() == {"demo", "prompt call"}
        asking, forms = [one for one in all_operations() if one.name in offered and one.parameters], []
        monkeypatch.setattr(user.app.session, "ask", forms.append)  # Drawing them all would take long.
        for operation in asking:
            offered[operation.name]()
        assert len(forms) == len(asking)
        await user.app.push_screen(longest := max(forms, key=lambda form: len(form.answers)))
        first, *_, last = (f"│ {name.capitalize()}  " for name in longest.answers)
        await user.settle()
        await user.press("shift+tab")
        await user.sees(last)
        assert first not in user.screen
    assert not here.files()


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
        assert "first" in user.app.screen.query_one("Notice TextView").text
    assert [row["case"] for row in here.rows("runs/first/trials.jsonl")] == ["b"]


@given(st.lists(st.text('ab ,"').map(str.strip).filter(bool)))
def test_a_list_survives_its_field(items):
    assert listed(unlisted(items)) == items
