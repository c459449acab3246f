from casewright.runs.records import StoredRun


def test_a_grade_has_only_its_own_run_totalled_again(ten, monkeypatch):
    for name in "abc":
        ten.run("run", "--name", name)
    read, trials = [], StoredRun.trials
    monkeypatch.setattr(StoredRun, "trials", lambda run: read.append(run.name) or trials(run))

    def passed_after(*grade):
        ten.run("runs", "grade", *grade)
        read.clear()
        return {one["run"]: one["passed"] for one in ten.json("runs", "ls")}

    assert passed_after("b", "c0", "--verdict", "wrong") == {"a": 7, "b": 6, "c": 7}
    assert read == ["b"]
    assert passed_after("a", "c9", "--verdict", "right") == {"a": 8, "b": 6, "c": 7}
    assert read == ["a"]
    assert passed_after("b", "c0", "--verdict", "right") == {"a": 8, "b": 7, "c": 7}
    assert read == ["b"]
