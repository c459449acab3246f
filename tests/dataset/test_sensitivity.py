import pytest

from tests.benchmarks.sensitivity import found


def cases(here, count):
    here.apply(
        [{"id": f"q{n}", "input": str(n), "expected": "yes", "checks": [{"type": "equals"}]} for n in range(count)]
    )


def test_the_gate_finds_what_health_says_it_can(here):
    cases(here, 60)
    said = here.json("dataset", "health", "sensitivity", "--change", "15")
    assert (said["noise"], said["is_measured"]) == (0.1, False)
    assert found(60, said["detectable"], 0.1, 200) == pytest.approx(0.8, abs=0.07)
    assert found(60 + said["more_cases"], 0.15, 0.1, 200) == pytest.approx(0.8, abs=0.07)
    assert (
        f"15 points would need {said['more_cases']} more cases" in here.run("dataset", "health", "--change", "15").out
    )


def test_noise_is_measured_from_repeated_trials(here, server):
    cases(here, 5)
    here.model("m", server, cache=False)
    for failing in ("0", "1"):
        server.answer = lambda call, failing=failing: "no" if call.text == failing else "yes"
        here.run("run")
    said = here.json("dataset", "health", "sensitivity")
    assert (said["noise"], said["is_measured"], said["detectable"]) == (0.4, True, None)
    assert "from 0.1 to 100" in here.run("dataset", "health", "--change", "0", code=2).err
