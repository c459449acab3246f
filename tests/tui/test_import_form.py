from tests.tui.driving import imported, piloted, workbench


@piloted
async def test_an_encoding_is_chosen_by_how_a_row_reads(here):
    here.write("cases.csv", "input,expected\nСтолица?,Москва\n".encode("cp1251"))
    async with workbench(here) as user:
        await user.press("i", "enter")
        await user.sees("cp1251 (Cyrillic): Столица?,Москва")
        await user.type("Cyrillic")
        await user.press("enter")
        await user.sees("1 added")
        await user.press("enter")
        await user.sees("1 of 1")
    assert [one.expected for one in here.dataset.entries()] == ["Москва"]
    assert here.dataset.manifest().imports["cases.csv"].encoding == "cp1251"


@piloted
async def test_the_next_export_retires_nothing_unasked(here):
    imported(here, "cases.csv", "id,input\na,Late?\nb,Lost?\n")
    here.write("cases.csv", "id,input\nc,Open?\n")
    async with workbench(here) as user:
        await user.press("i", "enter")
        await user.sees("retires more cases than it keeps")
        await user.press("enter")
        await user.sees("would retire 2 cases")
        assert here.dataset.manifest().revision == 1
        await user.press(*["down"] * 8, "right", "enter")
        await user.sees("Revision 2")
    assert [one.id for one in here.dataset.entries() if one.status == "active"] == ["c"]
