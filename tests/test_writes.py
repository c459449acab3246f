"""The API and the workbench change a project only by way of `operations`."""

import ast
from functools import cache
from pathlib import Path

import casewright
from casewright.files.project import cache_folder
from casewright.operations.catalog import all_operations
from tests.traces.test_store_migration import copy_at

PACKAGE = Path(casewright.__file__).parent
FACES = ("api", "tui", "pytest_plugin")
PRIMITIVES = {
    "casewright.files.formats.jsonl.Appender",
    "casewright.files.storage.files.new_folder",
    "casewright.files.storage.files.write_file",
    "casewright.files.storage.transactions.commit",
}
CACHE_ONLY = {"casewright.batches.migration.copy_in_cache"}
"""It writes to the user's cache, and never to a project. The last test here holds it to that."""
ALLOWED = {("tui/panes/cases/import_form.py", "import_file")}
"""Only as a dry run, for the preview."""
WITHOUT_A_COMMAND = {
    "apply_given",
    "regrade_case",
    "run_cases",
    "save_edited",
    "undo_for",
    "use_model",
    "write_edit",
}
"""Each takes what only a program or a form holds, or is one step of a pane. A new way to write needs a command."""


def functions_and_imports(file):
    """What each function of a module refers to, and all that the module takes from others, by their full names."""
    module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
    tree = ast.parse(file.read_text(encoding="utf-8"))
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    known = {one.asname or one.name: f"{node.module}.{one.name}" for node in imports for one in node.names}

    def used_in(scope):
        for node in ast.walk(scope):
            if isinstance(node, ast.Name):
                yield known.get(node.id, f"{module}.{node.id}")
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in known:
                yield f"{known[node.value.id]}.{node.attr}"

    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return {f"{module}.{one.name}": set(used_in(one)) for one in functions}, set(used_in(tree))


@cache
def modules():
    return {file.relative_to(PACKAGE): functions_and_imports(file) for file in PACKAGE.rglob("*.py")}


def writers_among(functions):
    writers = set(PRIMITIVES)
    while more := {name for name, used in functions.items() if used & writers} - writers - CACHE_ONLY:
        writers |= more
    return writers


def test_the_api_and_the_workbench_call_no_function_that_writes():
    """It follows functions down to the storage's own. It cannot follow a method."""
    below, faces = {}, {}
    for place, (functions, used) in modules().items():
        if place.parts[0] in FACES:
            faces[place.as_posix()] = used
        elif place.parts[0] != "operations":
            below |= functions
    writers = writers_among(below)
    assert {"save_grade", "update_cases"} <= {name.rpartition(".")[2] for name in writers}
    found = {(place, name.rpartition(".")[2]) for place, used in faces.items() for name in used & writers}
    assert found == ALLOWED, "Call a function of `operations` instead."


def test_what_a_face_writes_with_is_an_operation_or_part_of_one():
    functions = {name: used for found, _ in modules().values() for name, used in found.items()}
    reached = {f"{one.function.__module__}.{one.function.__name__}" for one in all_operations()}
    while more := {used for name in reached for used in functions.get(name, ())} - reached:
        reached |= more
    called = {name for place, (_, used) in modules().items() if place.parts[0] in FACES for name in used}
    writers = {name for name in called & writers_among(functions) if name.startswith("casewright.operations.")}
    assert {name.rpartition(".")[2] for name in writers - reached} == WITHOUT_A_COMMAND


def test_reading_a_batch_that_a_release_stored_writes_to_the_cache_alone(tmp_path):
    old = copy_at(tmp_path / "old")
    before = old.files()
    assert not list(cache_folder().glob("batches/*/*/traces.jsonl"))
    assert len(old.json("runs", "show", "week", "--trials")["results"]) == 6
    assert list(cache_folder().glob("batches/*/*/traces.jsonl"))
    assert old.files() == before
