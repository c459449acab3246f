"""A check that fails for want of an answer gives the crash that took it."""

CHECKS = [{"type": "contains", "value": "x"}, {"type": "not_contains", "value": "y"}]


def reasons(here, case):
    here.function("app", "return {'fine': 'x', 'silent': ''}[messages[-1]['content']]")
    here.apply([{"id": "a", **case}])
    here.run("run", "--name", "r", code=None)
    return here.run("runs", "show", "r", "a").out


def test_each_check_gives_the_crash(here):
    shown = reasons(here, {"input": "boom", "checks": CHECKS})
    assert (shown.count("it crashed: KeyError: 'boom'"), "the output is empty" in shown) == (2, False)


def test_an_empty_answer_before_the_crash_is_still_called_empty(here):
    turns = [{"user": said, "checks": CHECKS[:1]} for said in ("silent", "boom", "fine")]
    shown = reasons(here, {"input": "fine", "turns": turns})
    assert "turn 1: contains x (the output is empty)" in shown
    assert "turn 2: contains x (it crashed: KeyError: 'boom'" in shown
    assert "turn 3: contains x (it crashed: KeyError: 'boom'" in shown
