"""What a form does to spare the user typing."""

import sys

from casewright.tui.forms.target import ask_for_target
from tests.model_server import Raw
from tests.tui.driving import piloted, ran, workbench
from tests.tui.test_palette import choose, fill

LISTED = Raw({"data": [{"id": "small"}, {"id": "large"}, {"id": "larger"}]})


@piloted
async def test_tab_completes_a_path_lists_the_choices_and_then_moves_on(here):
    for name in ("data/cases-old.csv", "data/cases-new.csv"):
        here.write(name, "input\nhello\n")
    async with workbench(here) as user:
        await choose(user, "dataset apply")
        form, field = user.app.screen, user.app.focused
        await user.type("da")
        await user.press("tab", "tab")
        assert form.answers["file"] == "data/cases-"
        await user.press("tab")
        assert "cases-new.csv · cases-old.csv" in user.screen
        await user.press("n", "tab")
        assert (form.answers["file"], user.app.focused) == ("data/cases-new.csv", field)
        await user.press("tab")
        assert user.app.focused is not field


@piloted
async def test_a_provider_is_asked_for_its_models_only_once_it_is_typed(here, server, monkeypatch):
    server.models = LISTED
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    async with workbench(here) as user:
        await choose(user, "run")
        await fill(user, "target", "ollama")
        assert not server.listings
        await user.type("/lar")
        await user.sees("2 on the server")
        await user.press("down", "down")
        assert (user.app.screen.answers["target"], len(server.listings)) == ("ollama/larger", 1)


@piloted
async def test_a_new_target_takes_its_model_from_the_servers_list(here, server):
    server.models = LISTED
    async with workbench(here) as user:
        ask_for_target(user.app.session, lambda: None)
        await user.settle()
        await user.press("down", "enter")
        await user.type(server.url)
        await user.press("tab")
        assert not server.listings
        await user.press("tab")
        await user.sees("3 on the server")
        await user.press("up", "enter")
    assert 'model = "small"' in (here.root / "casewright.toml").read_text()


@piloted
async def test_a_prompt_is_written_in_lines_here_or_in_the_users_editor(here, monkeypatch):
    script = here.write("editor.py", "import sys\nopen(sys.argv[1], 'a').write('\\nthird')\n")
    monkeypatch.setenv("VISUAL", f'"{sys.executable}" "{here.root / script}"')
    async with workbench(here) as user:
        await choose(user, "prompt try")
        await fill(user, "text", "first")
        await user.press("enter", *"two", "ctrl+o")
        assert user.app.screen.answers["text"] == "first\ntwo\nthird"
        assert "3  third" in user.screen


@piloted
async def test_a_palette_form_starts_from_the_selected_rows(here):
    here.apply([{"id": name, "input": "hello"} for name in "abc"])
    run = ran(here)
    async with workbench(here, "cases") as user:

        async def started(operation, *names):
            await choose(user, operation)
            answers = user.app.screen.answers
            await user.press("escape")
            return [answers[name] for name in names]

        await user.press("down")
        assert await started("dataset retire", "ids") == ["b"]
        await user.press("space", "space")
        assert await started("dataset retire", "ids") == ["b, c"]
        await user.press(user.app.session.key("app.runs"))
        assert await started("runs rename", "run", "new") == [run, ""]
        await user.press(user.app.session.key("app.grade"))
        assert await started("runs grade", "run", "case", "trial") == [run, "a", "1"]


@piloted
async def test_the_narrow_footer_spells_its_keys_and_keeps_the_filter(here):
    here.apply([{"id": "a", "input": "hello"}])
    async with workbench(here, "cases") as user:
        assert "/ filter" in user.screen.splitlines()[-1]
        await user.press("e")
        assert "ctrl+s go ahead" in user.screen.splitlines()[-1]


@piloted
async def test_a_notice_replaces_the_last_and_stays_in_its_pane_unless_it_is_an_error(here):
    async with workbench(here, "cases") as user:
        user.app.notify("first")
        user.app.notify("second")
        await user.settle()
        assert user.told == "second"
        await user.press("4")
        assert not user.told
        user.app.notify("not saved", severity="error", timeout=60)
        await user.press("1")
        assert user.told == "not saved"
