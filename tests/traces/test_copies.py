"""The same traces count once, and others that only read the same each count."""

import pytest

from tests.support import picked
from tests.traces.recordings import assistant, export, genai, lines, session_spans, span, user
from tests.traces.test_formats import claude_code, langfuse_apart, langsmith
from tests.traces.test_watching import SORRY, append, define

HELLO = {"messages": [user("Hi"), assistant("Hello.")]}


def chats(*numbers, **more):
    return [{"messages": [user(f"Where is order {n}?"), assistant("On its way.")], **more} for n in numbers]


def add(here, file, records, *flags):
    return here.json("traces", "import", here.write(f"{file}.jsonl", lines(records)), *flags)


def refused(here, file, records):
    path = here.write(f"{file}.jsonl", lines(records))
    before = total(here)
    said = " ".join(here.run("traces", "import", path, code=2).err.split())
    assert (total(here), (here.root / "traces" / file).exists()) == (before, False)
    return said


def total(here):
    return here.json("traces", "modes")["traces"]


LOGS = {
    "dated": (chats(1, 2, 3, timestamp="2026-03-09T10:00:00Z"), 3),
    "undated": ([*chats(1, 2), HELLO, HELLO], 4),
    "in sessions": (chats(1, 2, session_id="a") + chats(3, session_id="b"), 2),
    "continued": ([HELLO, {"messages": [*HELLO["messages"], user("Bye"), assistant("Bye.")]}, *chats(1)], 2),
    "otlp": ([export(*session_spans())], 1),
    "langfuse": (langfuse_apart(), 1),
    "langsmith": (langsmith(), 1),
    "transcript": (claude_code(), 1),
}


@pytest.mark.parametrize(("records", "count"), LOGS.values(), ids=LOGS)
def test_a_file_under_another_name_or_a_copy_of_it_adds_nothing(here, records, count):
    add(here, "app", records)
    for file, flags in (("app", ["--name", "again"]), ("copy", [])):
        answer = add(here, file, records, *flags)
        assert picked(answer, "run", "added", "elsewhere") == ["app", 0, {"app": count}]
    assert (total(here), len(here.json("runs", "ls"))) == (count, 1)
    assert (add(here, "copy", records, "--keep-copies")["added"], total(here)) == (count, 2 * count)


@pytest.mark.parametrize("more", [{}, {"timestamp": "2026-03-09T10:00:00Z"}])
def test_of_a_log_that_has_grown_only_the_new_part_is_added(here, more):
    add(here, "monday", chats(1, 2, 3, **more))
    assert picked(add(here, "tuesday", chats(1, 2, 3, 4, **more)), "added", "elsewhere") == [1, {"monday": 3}]
    assert (add(here, "tuesday", chats(1, 2, 3, 4, **more))["added"], total(here)) == (0, 4)


def test_a_week_leaves_out_its_days_and_a_day_is_found_in_its_week(here):
    days = [chats(*range(first, first + 5)) for first in (0, 10, 20)]
    add(here, "days/one", days[0])
    here.write("days/two.jsonl", lines(days[1]))
    here.write("days/three.jsonl", lines(days[2]))
    assert picked(here.json("traces", "import", "days"), "added", "elsewhere") == [10, {"one": 5}]
    assert (add(here, "two", days[1])["elsewhere"], total(here)) == ({"days": 5}, 15)


@pytest.mark.parametrize("flags", [[], ["--name", "production"]])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_days_that_share_a_short_conversation_each_count(here, flags, at):
    days = {"monday": [HELLO, *chats(1, 2)], "tuesday": [*chats(3, 4)[:at], HELLO, *chats(3, 4)[at:]]}
    for added in (3, 0):
        assert [add(here, day, records, *flags)["added"] for day, records in days.items()] == [added, added]
    assert add(here, "copy", days["tuesday"], *flags)["added"] == 0
    assert add(here, "tuesday", days["tuesday"] + chats(*range(10, 20)), *flags)["added"] == 10
    assert total(here) == 16


def test_days_in_one_folder_each_count_and_a_copy_among_them_does_not(here):
    for file, numbers in (("a", (1, 2)), ("b", (3, 4)), ("c", (3, 4))):
        here.write(f"logs/{file}.jsonl", lines([HELLO, *chats(*numbers)]))
    assert [here.json("traces", "import", "logs")["added"] for _ in range(2)] == [6, 0]


def test_two_versions_results_keep_the_trials_in_which_they_agree(here):
    first = [one | {"case": n, "score": 1} for n, one in enumerate(chats(*range(8)))]
    add(here, "v1", first)
    assert add(here, "v2", [*first[:-1], first[-1] | {"score": 0}])["added"] == 8


@pytest.mark.parametrize(
    "later", [[HELLO], chats(3, 4, 5, 6, 7, 8, 9), [*chats(7), {"messages": [user("why " * 60)]}, *chats(8)]]
)
def test_where_nothing_tells_the_choice_is_named(here, later):
    add(here, "monday", [HELLO, {"messages": [user("why " * 60)]}, *chats(1, 2, 3, 4, 5)])
    said = refused(here, "tuesday", later)
    assert all(words in said for words in ("tuesday.jsonl", "no time tells", "--name monday", "--keep-copies"))
    assert add(here, "tuesday", later, "--keep-copies")["added"] == len(later)


@pytest.mark.parametrize("records", [[export(one) for one in reversed(session_spans())], claude_code()])
def test_a_conversation_that_has_grown_belongs_in_its_batch(here, records):
    add(here, "monday", records[:-2])
    assert "--name monday" in refused(here, "tuesday", records)
    assert (add(here, "tuesday", records, "--name", "monday")["updated"], total(here)) == (1, 1)


def test_a_later_export_of_the_same_traces_is_known_by_their_ids(here):
    said = genai([user("Hi")], assistant("Hello."))
    add(here, "monday", [export(span("ab" * 16, "root", 1, said, ""))])
    assert "the same ids" in refused(here, "tuesday", [export(span("ab" * 16, "root", 1, said | {"tag": "seen"}, ""))])


def test_a_watched_folder_leaves_out_what_was_imported(here):
    define(here, apology={"check": SORRY})
    add(here, "logs/app", chats(1, 2, 3))
    append(here.root / "logs/app.jsonl", lines(chats(4)))
    assert "already in app" in here.run("traces", "watch", "--once", "--folder", "logs").err
    assert total(here) == 4


def test_a_watcher_stops_at_a_folder_that_may_have_been_imported(here):
    define(here, apology={"check": SORRY})
    add(here, "app", chats(1, 2, 3, 4, 5))
    here.write("logs/app.jsonl", lines(chats(3, 4, 5, 6)))
    assert "Name app as the batch" in here.run("traces", "watch", "--folder", "logs", code=2).err
    here.run("traces", "watch", "app", "--once", "--folder", "logs")
    assert total(here) == 6


def test_a_versions_results_keep_a_whole_file_in_which_they_agree_with_another(here):
    for version, score in (("v1", 1), ("v2", 0)):
        here.write(f"{version}/easy.jsonl", lines([chat | {"case": n} for n, chat in enumerate(chats(*range(6)))]))
        here.write(f"{version}/hard.jsonl", lines(chats(9, case="hard", score=score)))
        assert here.json("traces", "import", version)["added"] == 7
    assert add(here, "copy", here.rows("v1/easy.jsonl"))["added"] == 0


@pytest.mark.parametrize("flags", [[], ["--name", "production"]])
def test_a_date_without_a_time_does_not_make_two_greetings_one(here, flags):
    servers = {"east": [*chats(1, 2), HELLO], "west": [*chats(3), HELLO, *chats(4)]}
    servers = {name: [one | {"timestamp": "2026-03-09"} for one in records] for name, records in servers.items()}
    assert [add(here, name, records, *flags)["added"] for name, records in servers.items()] == [3, 3]
    assert add(here, "copy", servers["west"], *flags)["added"] == 0
