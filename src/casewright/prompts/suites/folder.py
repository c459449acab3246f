"""A workdir: its suite, the versions of its prompt, and the arm that a version makes."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.omissions import refuse_slips
from casewright.checks.text import Contains
from casewright.conversations.inputs import messages_of
from casewright.dataset.case import Case
from casewright.engine.plans.preflight import choose_judge, choose_user
from casewright.files.formats.documents import digest, texts_in
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum, read_text, write_atomic
from casewright.files.storage.locks import locked
from casewright.gate.evidence import Split
from casewright.programs.processes import shell_command
from casewright.prompts.leaks import Leak, Wording, find_leaks
from casewright.prompts.suites.registry import RegistryRow, TuningState, VersionRegistry
from casewright.prompts.suites.runner import RunnerSettings
from casewright.prompts.suites.seen_cases import SeenCases, seen_note
from casewright.prompts.suites.suite import SPLITS, SuiteCase, from_suite, read_suite, suite_file
from casewright.results.figures.confusion import label_of
from casewright.runs.arms import Arm, arm_of
from casewright.runs.records import StoredRun
from casewright.settings import load_settings
from casewright.targets.prompts import PLACEHOLDER, placeholders
from casewright.targets.protocol import TargetSettings

PROGRAM_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".env")
# A value that this many cases share is context, such as a policy or a language, and not any case's wording.
SHARED_BY = 3
_MODEL_VARIABLE = re.compile(r"(RUNNER|JUDGE)_(PROVIDER|BASE|MODEL|TEMPERATURE)")


def workdir_folder(project: ProjectFolder, given: str, start: Path) -> Path:
    """A bare name is one of the project's own, under `prompts/`, unless such a folder is at hand."""
    is_path = Path(given).name != given or (start / given).is_dir()
    return (start / given if is_path else project.root / "prompts" / given).resolve()


def workdir_folders(project: ProjectFolder) -> list[Path]:
    folders = (folder for parent in ("prompts", "prompt-rail") for folder in (project.root / parent).glob("[!.]*"))
    return sorted(filter(suite_file, folders))


def prompt_hash(text: str) -> str:
    return digest(text.strip())


def exposure_for(
    project: ProjectFolder, folder: Path, ignored: Callable[[StoredRun], bool] = lambda run: False
) -> SeenCases:
    """What has been seen, for a suite that need not exist yet."""
    return SeenCases.of(project, folder, workdir_folders(project), ignored)


def keep_aside(folder: Path, text: str) -> Path:
    """Keep, in a workdir, the text of a file that is about to be replaced."""
    write_atomic(path := folder / f"replaced-{digest(text)[:8]}.md", text)
    return path


class SuiteFolder:
    """One reading of the suite. The registry is read afresh each time."""

    def __init__(self, folder: Path, near: ProjectFolder) -> None:
        path = suite_file(folder)
        if path is None:
            known = choices(folder.name, (one.name for one in workdir_folders(near)))
            raise UsageError("holds no suite.yaml", place=folder, remedy=f"`casewright prompt init` makes one. {known}")
        self.folder, self._file = folder, path
        self.suite, self.suite_hash, self._slips = read_suite(path)
        own = ProjectFolder.find(folder)
        self.project = near if near.settings_file.exists() and not own.settings_file.exists() else own

    def refuse_misspelt_keys(self) -> None:
        """Before a call is made. What was measured earlier can still be read."""
        refuse_slips(self._file, self._slips, "Nothing was called. Correct the key, or remove it.")

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def registry(self) -> VersionRegistry:
        return VersionRegistry.read(self.folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with locked(self.folder / ".lock", wait=0.5):
            yield

    @cached_property
    def cases(self) -> dict[str, tuple[SuiteCase, Case]]:
        """Each case as the suite has it and as a run takes it, by the id that a run gives it."""
        folder = self.project.relative(self.runner_folder)
        pairs = ((own, from_suite(self.suite, own, self.project, folder)) for own in self.suite.cases)
        return {case.id: (own, case) for own, case in pairs}

    def cases_in(self, *splits: Split) -> list[Case]:
        return [case for own, case in self.cases.values() if own.split in splits]

    @cached_property
    def seen(self) -> set[str]:
        """The test cases whose results have been shown, before the suite was made or since."""
        exposure, test = exposure_for(self.project, self.folder), self.cases_in("test")
        copied = (case for case in test if self.cases[case.id][0].origin)
        return exposure.among(test, from_dataset=False) | exposure.among(copied, from_dataset=True)

    @property
    def seen_note(self) -> str:
        return seen_note(len(self.seen), len(self.cases_in("test")))

    def leaks(self, prompt: str, parent: str = "", *, doubtful: bool = False) -> list[Leak]:
        return find_leaks(prompt, self._wordings(), parent=parent, labels=self.labels, doubtful=doubtful)

    @cached_property
    def labels(self) -> set[str]:
        return _label_names(self.cases_in(*SPLITS))

    def _wordings(self) -> Iterator[Wording]:
        texts = {case.name: set(texts_in([_asked(case), case.expected, case.said_later])) for case in self.suite.cases}
        sharers = Counter(text for own in texts.values() for text in own)
        for case in self.suite.cases:
            distinctive = [text for text in sorted(texts[case.name]) if sharers[text] < SHARED_BY]
            yield from (Wording(case.name, case.split, text) for text in distinctive or texts_in(_asked(case)))

    def best(self) -> RegistryRow:
        if best := self.registry.best:
            return best
        remedy = f"Run `casewright prompt baseline {self.label}`."
        raise UsageError("has no baseline yet", place=self.folder, remedy=remedy)

    def standing(self) -> TuningState:
        return TuningState(self.best(), self.registry, self.suite, len(self.seen))

    @property
    def label(self) -> str:
        """As it is typed in a command."""
        is_own = self.folder.parent == self.project.root / "prompts"
        path = "." if self.folder == self.project.root else self.project.relative(self.folder)
        return shlex.quote(self.name if is_own else path)

    @property
    def live_prompt(self) -> Path | None:
        """The file that the suite was started from, if it lies in the project."""
        named = self.suite.live_prompt
        return self.project.root / named if named and self.project.contains(named) else None

    def path_of(self, version: str) -> Path:
        rows = self.registry.rows
        named = [row.prompt_file for row in reversed(rows) if row.version == version and row.prompt_file]
        for name in (f"prompts/{version}.md", *named):
            if (self.folder / name).is_file():
                return self.folder / name
        raise UsageError(f"there is no version {version!r}", remedy=choices(version, {row.version for row in rows}))

    def text_of(self, row: RegistryRow) -> str:
        text = read_text(path := self.path_of(row.version))
        if row.prompt_hash not in (None, prompt_hash(text)):
            remedy = "Put it back as it was. Make your edit in a copy, and give that to `prompt try`."
            raise DataError("has been edited since it was measured", place=path, remedy=remedy)
        return text

    @cached_property
    def target(self) -> TargetSettings:
        if self.suite.target:
            settings = load_settings(self.project)
            return settings.targets[settings.target_name(self.suite.target)]
        command = shell_command(self.suite.runner or "")
        return RunnerSettings(kind="command", command=command, timeout=self.suite.timeout)

    @property
    def is_deterministic(self) -> bool:
        is_played_alike = not self.user or load_settings(self.project).targets[self.user.target].deterministic
        return self.suite.deterministic or (self.target.deterministic and is_played_alike)

    @cached_property
    def judge(self) -> Arm | None:
        name, cases = self.suite.judge.target, self.cases_in(*SPLITS)
        return choose_judge(self.project, load_settings(self.project), name, cases) if name else None

    @cached_property
    def user(self) -> Arm | None:
        return self.user_for(self.cases_in(*SPLITS))

    def user_for(self, cases: Sequence[Case]) -> Arm | None:
        """Who plays their simulated users, if they have any."""
        if not any(case.dialogue.user for case in cases):
            return None
        settings = load_settings(self.project)
        if not (name := self.suite.simulated_user or settings.defaults.user):
            remedy = "Name the target that plays them as `simulated_user` in suite.yaml."
            raise UsageError("has simulated users, and nobody to play them", place=self.folder, remedy=remedy)
        return choose_user(self.project, settings, name, cases)

    @property
    def is_open_ended(self) -> bool:
        """A trial may take more than one call."""
        return "tools" in self.arm().settings or any(case.has_dialogue for case in self.cases_in(*SPLITS))

    def arm(self, prompt: str | None = None) -> Arm:
        """The target with this prompt, whose `#name#` placeholders are given the usual spelling."""
        names = {name for case in self.suite.cases for name in case.vars}
        if prompt is not None and names:
            either = rf"{PLACEHOLDER.pattern}|(\\?)#({'|'.join(map(re.escape, names))})#"
            prompt = re.sub(either, lambda found: found.expand(r"\2\2{{\3}}") if found[3] else found[0], prompt)
        if self.suite.frame:
            prompt = self.suite.frame.replace("{{prompt}}", (prompt or "").strip(), 1)
        if self.suite.target:
            arm = arm_of(self.project, self.suite.target, self.target).replace(answers=self.suite.answers)
            arm = arm.replace(replaces_system=self.suite.replaces_system)
            is_template = "input" not in names and bool(placeholders(prompt or ""))
            return arm.replace(prompt=prompt, is_template=is_template, files=arm.files | self._program_files())
        model = {name: value for name, value in sorted(os.environ.items()) if _MODEL_VARIABLE.fullmatch(name)}
        return Arm(
            target="runner",
            settings={"kind": "command", "runner": self.suite.runner} | model,
            files=self._program_files(),
            prompt=prompt,
            is_template=True,
            folder=self.project.relative(self.runner_folder),
        )

    @cached_property
    def _words(self) -> list[str]:
        """Those of the suite's own commands, less what they write to."""
        runner = None if self.suite.target else self.suite.runner
        judge = None if self.suite.judge.target else self.suite.judge.command
        return re.findall(r"""[^\s"';|&()<=]+""", re.sub(r">+\s*\S+", "", f"{runner or ''} {judge or ''}"))

    @cached_property
    def runner_folder(self) -> Path:
        """Prompt Rail runs commands wherever it was started, so their paths may begin at the workdir or above it."""
        paths = [word for word in self._words if word.endswith(PROGRAM_SUFFIXES)]
        starts = (self.folder, *self.folder.parents)
        return next((start for start in starts if all((start / path).exists() for path in paths)), self.folder)

    def _program_files(self) -> dict[str, str]:
        """The hashes of the files that the commands name, the programs beside the suite, and what it declares."""
        paths = [path for pattern in self.suite.files for path in self.folder.glob(pattern)]
        if self._words:
            paths += [self.runner_folder / one for one in self._words if len(one) < 200 and not one.endswith(".log")]
            paths += [path for path in self.folder.iterdir() if path.name.endswith(PROGRAM_SUFFIXES)]
            paths += [Path(config)] if (config := os.environ.get("PROMPT_RAIL_CONFIG")) else []
        return {self.project.relative(path): found for path in sorted(paths) if (found := checksum(path))}


def _label_names(cases: list[Case]) -> set[str]:
    """Classes, and the short answers that checks ask for: a prompt has to be able to name them."""
    answers = [found[1] for case in cases if (found := label_of(case))]
    answers += [
        check.value or case.expected or "" for case in cases for check in case.checks if isinstance(check, Contains)
    ]
    counts = Counter(answers)
    short = {answer for answer in counts if counts[answer] > 1 or len(answer.split()) <= 4}
    return short | {case.class_ for case in cases if case.class_}


def _asked(case: SuiteCase) -> list[object]:
    """Without its system prompt, which a prompt may well repeat. A conversation's `input` variable holds that too."""
    if not case.input:
        return [case.vars]
    spoken = (one for one in messages_of(case.input) if one.role in ("user", "assistant"))
    said = (part for one in spoken for part in one.parts if isinstance(part, str))
    return [*said, {name: value for name, value in case.vars.items() if name != "input"}]
