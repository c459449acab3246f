"""What a command leaves behind when its process ends."""


def test_a_file_that_a_users_module_leaves_open_is_flushed(here):
    here.write("app.py", "LOG = open('app.log', 'w')\ndef answer(input):\n    LOG.write(input)\n    return 'yes'\n")
    here.target("app", kind="python", function="app:answer")
    here.write("cases.json", '{"cases": [{"id": "one", "input": "Hello", "expected": "yes"}]}')
    here.run("dataset", "apply", "cases.json", "--why", "A case.")
    process = here.spawn("run", "--name", "first")
    _, said = process.communicate()
    assert process.returncode == 0, said
    assert here.read("app.log") == "Hello"
