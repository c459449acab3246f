"""A whole configuration: read and checked first, and only then written."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.omissions import Unread, name_omissions
from casewright.base.secrets import note_settings, scrubbed
from casewright.base.text import counted, one_line
from casewright.dataset.exchange.dialects.promptfoo.nunjucks import NotRenderedError, render
from casewright.dataset.exchange.dialects.promptfoo.secrets import note_keys
from casewright.dataset.exchange.dialects.promptfoo.tests import not_carried
from casewright.dataset.revisions.proposals import apply_cases, parse_proposal
from casewright.dataset.scope import ONLY_PROMPT, is_meant_for
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import digest
from casewright.files.storage.files import rewrite
from casewright.promptfoo.cases import case_for, graders_of
from casewright.promptfoo.output import NewFiles, slug, unused
from casewright.promptfoo.prompts import Prompt, is_among, prompt_entries, read_prompts, unread_of_prompt
from casewright.promptfoo.providers.provider import SECRET_NAME, VARIABLE, Provider
from casewright.promptfoo.providers.targets import follows_a_schema, target_for
from casewright.promptfoo.references import DATA_SUFFIXES, Files, NotCarriedError, table
from casewright.promptfoo.tests import Test, TestReader
from casewright.promptfoo.unknown import HARMLESS_IN_A_PROVIDER, RUN_OPTIONS, is_harmless, unread_in
from casewright.runs.arms import TEMPLATE_SUFFIX
from casewright.runs.templates import filled, names_in
from casewright.settings import load_settings, settings_with

ENDS = ("prefix", "suffix")


@dataclass
class Imported:
    eval: str
    prompts: list[Prompt] = field(default_factory=list)
    targets: dict[str, list[str]] = field(default_factory=dict)
    """The labels of the provider that each was made from."""
    cases: list[str] = field(default_factory=list)
    held_back: dict[str, list[str]] = field(default_factory=dict)
    not_imported: list[str] = field(default_factory=list)
    """Prompts, providers and files of tests that the grid lacks."""
    notes: list[str] = field(default_factory=list)
    is_default: bool = True

    def to_json(self) -> dict[str, Any]:
        prompts = [{"file": one.file, "label": one.labels[0]} for one in self.prompts]
        targets = [{"name": name, "label": scrubbed(labels[0])} for name, labels in self.targets.items()]
        return vars(self) | {"prompts": prompts, "targets": targets}


class Importer:
    def __init__(self, dataset: Dataset, path: Path) -> None:
        if path.suffix.lower() not in DATA_SUFFIXES:
            remedy = "Give promptfoo's configuration as YAML or JSON, since an import runs no program."
            raise UsageError("is neither YAML nor JSON", place=path, remedy=remedy)
        self._dataset, self._project, self._path = dataset, dataset.project, path
        self._files, self._new_files = Files(dataset.project, path.resolve()), NewFiles(dataset.project)
        self._config = self._files.document(path.resolve())
        if not (isinstance(self._config, dict) and self._config.keys() & {"prompts", "providers", "targets"}):
            remedy = "Give promptfoo's configuration. For a file of cases alone, use `casewright dataset import`."
            raise DataError("has neither prompts nor providers", place=path, remedy=remedy)
        self._known = load_settings(dataset.project)
        self._found = Imported(slug(path.stem.replace("promptfooconfig", "promptfoo"), "promptfoo"))
        if self._found.eval in self._known.evals:
            remedy = "Import it in another folder, or under another file name."
            raise UsageError(f"there already is an eval {self._found.eval!r}", place=path, remedy=remedy)
        self._env = table(self._config.get("env"), "env", path)
        self._tables: dict[str, dict[str, Any]] = {"defaults": {}, "targets": {}}
        self._earlier_cases = dataset.ids() if dataset.exists else []
        self._judge: str | None = None
        self._pairs: list[tuple[str, str]] = []
        self._options = table(self._config.get("evaluateOptions"), "evaluateOptions", path)
        self._unread = unread_in(self._config, self._env, self._options)
        note_settings(self._env)

    def run(self) -> Imported:
        found, tests = self._found, TestReader(self._files, self._leave, self._with_env).all_in(self._config)
        note_keys([self._config, *(test.row for test in tests)])
        written = self._files.text(self._files.config)
        _hold(tests, [one for one in self._unread if not is_harmless(one, written)])
        self._read_prompts(tests)
        self._read_providers(tests)
        self._read_graders(tests)
        cases, unread = self._cases(tests)
        found.is_default = not (self._known.defaults.eval or self._known.target_names or self._earlier_cases)
        self._tables["defaults"] |= {"eval": found.eval} if found.is_default else {}
        self._tables["defaults"] |= {"judge": self._judge} if found.is_default and self._judge else {}
        self._tables["evals"] = {found.eval: self._eval(cases)}
        settings = settings_with(self._project, self._tables)
        if proposed := parse_proposal(cases, self._path, self._dataset):
            apply_cases(self._dataset, proposed, self._files.config, why=f"Import {self._path.name}")
        self._new_files.write()
        rewrite(self._project.settings_file, settings)
        name_omissions(self._project.relative(self._path), self._unread, unread)
        return found

    def _leave(self, what: str) -> None:
        self._found.not_imported.append(scrubbed(what))

    def _with_env(self, text: str) -> str:
        """Only what the configuration sets itself, and that is no key."""

        def value_of(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return found[0] if SECRET_NAME.search(name) else str(self._env.get(name, found[0]))

        return VARIABLE.sub(value_of, text)

    def _read_prompts(self, tests: list[Test]) -> None:
        before, after = (_end_of_prompts(tests, end) for end in ENDS)
        for entry in prompt_entries(self._config.get("prompts")):
            try:
                for prompt in read_prompts(entry, self._files):
                    self._add_prompt(replace(prompt, text=before + prompt.text + after))
                    self._unread += (unknown := unread_of_prompt(entry))
                    _hold((one for one in tests if is_among(prompt.labels, one.row.get("prompts"))), unknown)
            except NotCarriedError as error:
                self._leave(f"the prompt {one_line(scrubbed(str(entry)), 60)}: {error}")
        used = {name for one in self._found.prompts for name in names_in(one.text)}
        for name in sorted(used):
            if lacking := sum(name not in test.row["vars"] and not test.lost for test in tests):
                self._found.notes.append(f"A prompt reads {name}, which is empty in {counted(lacking, 'case')}.")
        for test in tests:
            if "input" in used:  # It would otherwise be filled with the case's input.
                test.row["vars"].setdefault("input", "")
            if not self._found.prompts:
                test.lost.append("no prompt was imported, so its bare input would be sent")
            if "_conversation" in used:
                test.lost.append("its prompt reads the replies to earlier tests")
            for prompt in (one for one in self._found.prompts if is_among(one.labels, test.row.get("prompts"))):
                try:
                    filled(prompt.text, test.row["vars"], prompt.file)
                except UsageError as error:
                    test.lost += [] if test.lost else [f"{prompt.file} {error.cause}"]

    def _add_prompt(self, prompt: Prompt) -> None:
        prompt.text = self._with_env(prompt.text)
        note_keys(vars(prompt))
        try:
            if "env" in names_in(prompt.text) or scrubbed(prompt.text) != prompt.text:
                raise NotRenderedError("it reads the environment or holds a key, and a run would store that")
        except NotRenderedError as error:
            self._leave(f"the prompt {one_line(scrubbed(prompt.labels[0]), 60)}: {error}")
            return
        name = slug(scrubbed(prompt.name), f"prompt-{len(self._found.prompts) + 1}")
        prompt.file = self._new_files.add(f"prompts/{name}", TEMPLATE_SUFFIX, prompt.text)
        self._found.prompts.append(prompt)

    def _read_providers(self, tests: list[Test]) -> None:
        entries = self._files.entries(self._config.get("providers") or self._config.get("targets"))
        note_settings(entries)
        note_keys(entries)
        for entry in entries:
            provider = self._provider(entry)
            # Parameters belong to a target here, so a prompt with its own gets a target of its own.
            groups: dict[str, list[Prompt]] = {}
            for prompt in self._found.prompts:
                if is_among(prompt.labels, provider.written.get("prompts")):
                    groups.setdefault(digest(prompt.config), []).append(prompt)
            if self._found.prompts and not groups:
                self._leave(f"the provider {provider.labels[0]}: its prompts match none that was imported")
            for prompts in groups.values() if self._found.prompts else [[]]:
                provider = self._provider(entry)
                provider.config |= prompts[0].config if prompts else {}
                provider.takes_chats = {_is_chat(one, tests) for one in prompts}
                asked = (one for one in tests if is_among(provider.labels, one.row.get("providers")))
                if name := self._add_target(provider, asked):
                    self._found.targets[name] = provider.labels
                    self._pairs += [(name, one.file) for one in prompts]

    def _provider(self, entry: Any) -> Provider:
        return Provider.read(entry, self._env, self._files, self._new_files)

    def _add_target(self, provider: Provider, tests: Iterable[Test], name: str = "") -> str | None:
        """`tests` are those that it answers or grades."""
        label = provider.written.get("label") or ("http" if provider.id.startswith("http") else provider.id)
        taken = {*self._known.targets, *self._known.judges, *self._tables["targets"]}
        provider.name = unused(name or slug(scrubbed(str(label)).removeprefix("file://"), "target"), taken)
        before = dict(self._new_files.texts)
        try:
            self._tables["targets"][provider.name] = target_for(provider)
        except NotCarriedError as error:
            self._new_files.texts = before
            self._leave(f"the provider {provider.labels[0]}: {error}")
            return None
        self._found.notes += provider.notes
        unread = {key: Unread(f"{key} of the provider {provider.name}") for key in provider.unread}
        self._unread += unread.values()
        _hold(tests, [one for key, one in unread.items() if key not in HARMLESS_IN_A_PROVIDER])
        return provider.name

    def _read_graders(self, tests: list[Test]) -> None:
        """A run has one judge and one model for embeddings: those that most tests name."""
        named = [list(graders_of(test.row, self._files)) for test in tests]
        for kind, wanted in (("text", "grader"), ("embedding", "embeddings")):
            own = [[one for its_kind, one in graders if its_kind == kind] for graders in named]
            counts = Counter(json.dumps(one, sort_keys=True) for graders in own for one in graders if one)
            if not counts:
                continue
            note_settings(own)
            chosen = json.loads(counts.most_common(1)[0][0])
            graded = (test for test, graders in zip(tests, own, strict=True) if graders)
            name = self._add_target(self._provider(chosen), graded, wanted)
            for test, graders in zip(tests, own, strict=True):
                if any(one and one != chosen for one in graders):
                    test.lost.append(f"it names another {wanted} than most tests do, and a run has one")
            if kind == "text":
                self._judge = name
            elif name and not (self._known.embeddings.target or self._known.embeddings.model):
                self._tables["embeddings"] = {"target": name}

    def _cases(self, tests: list[Test]) -> tuple[list[dict[str, Any]], list[tuple[str, list[Unread]]]]:
        found, cases, unread = self._found, [], []
        taken = set(self._earlier_cases)
        # The default eval takes every case, and these would make no sense with its prompts.
        own_prompts = [ONLY_PROMPT + one.file for one in found.prompts if self._known.defaults.eval]
        for number, test in enumerate(tests, 1):
            if _has_code(test.row):
                self._parse_structured_output(test)
            case = case_for(test, found.prompts, found.targets, self._project)
            words = slug(scrubbed(str(test.row.get("description") or "")), "test")
            taken.add(case_id := unused(f"{number:0{max(3, len(str(len(tests))))}}-{words}", taken))
            tags = [found.eval, *case.fields["tags"]]
            tags += [] if any(tag.startswith(ONLY_PROMPT) for tag in tags) else own_prompts
            cases.append(case.fields | {"id": case_id, "tags": tags})
            unread.append((case_id, case.left_behind))
            found.cases.append(case_id)
            if reasons := [one["reason"] for one in case.fields["checks"] if one["type"] == "held_back"]:
                found.held_back[case_id] = reasons
        if not (self._judge or self._known.defaults.judge) and any(one.get("rubric") for one in cases):
            found.notes.append("No grader is named. Give `run` a --judge, or set `judge` under [defaults].")
        return cases, unread

    def _parse_structured_output(self, test: Test) -> None:
        """promptfoo gives its scripts an object where a model was asked to follow a schema."""
        names = (name for name, labels in self._found.targets.items() if is_among(labels, test.row.get("providers")))
        targets = (self._tables["targets"][name] for name in names)
        kinds = {follows_a_schema(one) and "transform" not in one for one in targets}
        if kinds == {True}:
            test.is_structured = True
        elif True in kinds:
            test.lost.append("its scripts would be given an object by some providers, and text by others")

    def _eval(self, cases: list[dict[str, Any]]) -> dict[str, Any]:
        options = self._options
        for key in (key for key in RUN_OPTIONS if not isinstance(options.get(key, 1), int)):
            raise DataError(f"evaluateOptions.{key} is not a whole number", place=self._path, remedy="Correct it.")
        targets, prompts = list(self._found.targets), [one.file for one in self._found.prompts]
        ready = [one for one in cases if one["id"] not in self._found.held_back]
        scopes = {tuple(one["tags"]) for one in ready} or {()}
        wanted = {pair for pair in self._pairs if any(is_meant_for(tags, *pair) for tags in scopes)}
        flags = {
            "targets": targets,
            "prompts": prompts,
            "skip": [":".join(pair) for pair in product(targets, prompts) if pair not in wanted],
            "tag": self._earlier_cases and [self._found.eval],
            "judge": self._judge,
        }
        flags |= {ours: options.get(theirs) for theirs, ours in RUN_OPTIONS.items()}
        return {key: value for key, value in flags.items() if value}


def _has_code(row: dict[str, Any]) -> bool:
    own = row.get("options") or row
    is_code = str(row.get("type")).removeprefix("not-") in ("python", "javascript")
    within = (one for one in row.get("assert", ()) if isinstance(one, dict))
    return is_code or bool(own.keys() & {"transform", "contextTransform"}) or any(map(_has_code, within))


def _is_chat(prompt: Prompt, tests: list[Test]) -> bool:
    with suppress(UsageError):
        text, messages = filled(prompt.text, tests[0].row["vars"] if tests else {}, prompt.file)
        return [one.text for one in messages] != [text]
    return False


def _hold(tests: Iterable[Test], unknown: list[Unread]) -> None:
    for test in tests if unknown else ():
        test.lost += map(not_carried, unknown)


def _end_of_prompts(tests: list[Test], end: str) -> str:
    """A prefix or a suffix that differs from test to test becomes a variable."""
    texts = [str(test.row["options"].get(end) or "") for test in tests]
    if len(set(texts)) < 2:
        return "".join(texts[:1])
    for test, text in zip(tests, texts, strict=True):
        try:
            test.row["vars"][f"prompt_{end}"] = render(text, test.row["vars"])
        except NotRenderedError as error:
            test.lost.append(f"its {end}: {error}")
    return f"{{{{ prompt_{end} }}}}"
