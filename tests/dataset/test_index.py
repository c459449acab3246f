def inputs(here):
    return [line.split()[-1] for line in here.run("dataset", "ls").out.splitlines()[1:]]


def test_the_index_is_never_believed_over_the_files(here):
    here.apply([{"id": name, "input": name} for name in "abc"])
    assert inputs(here) == ["a", "b", "c"]
    here.edit("dataset/cases/a.json", '"input": "a"', '"input": "z"')
    (here.root / "dataset/cases/b.json").unlink()
    here.run("dataset", "note", "c", "--verdict", "wrong")
    assert inputs(here) == ["z", "c"]
    assert [one["id"] for one in here.json("dataset", "ls", "--verdict", "wrong")] == ["c"]


def test_a_damaged_index_is_built_again(here, own_home):
    here.apply([{"id": "a", "input": "a"}])
    assert inputs(here) == ["a"]
    [index] = own_home.rglob("entries-*.sqlite")
    index.write_bytes(b"not a database" * 100)
    assert inputs(here) == ["a"]
