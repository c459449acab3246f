# Made by `python -m tests.references code`. Run that after a change to an operation, or a conflict here.
# fmt: off
# ruff: noqa

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from casewright.api.results import Output

class _Targets:
    def add(
        self,
        name: str,
        *command: str,
        kind: Literal['command', 'python', 'http', 'openai', 'openai-responses', 'anthropic'] | None = None,
        timeout: float | None = None,
        model: str | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        function: str | None = None,
        python: str | None = None,
        url: str | None = None,
        body: str | None = None,
        reply: str | None = None,
        stdin: Literal['json', 'chat', 'text'] | None = None,
        output: Literal['text', 'json', 'claude-stream', 'codex-stream'] | None = None,
        sandbox: bool | None = False,
    ) -> Output:
        """Add a target to casewright.toml, keeping its comments.

        openai/MODEL, anthropic/MODEL and ollama/MODEL need no adding: give one to `run --target`."""

    def ls(
        self,
    ) -> Output:
        """List the targets in casewright.toml."""

    def models(
        self,
        server: str,
        *,
        kind: Literal['openai', 'anthropic'] | None = 'openai',
        api_key_env: str | None = None,
    ) -> Output:
        """List the models that a server offers.

        For example: casewright targets models ollama"""

    def remove(
        self,
        name: str,
    ) -> Output:
        """Take a target out of casewright.toml. Its runs stay."""

class _Dataset:
    def accept(
        self,
        *ids: str,
        sample: str | None = None,
        all_: bool | None = False,
        take: int | None = None,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Settle drift: read changed sections again, and follow moved ones.

        A named case that was not imported is kept as it is. Exits with 1 if a named case is left."""

    def apply(
        self,
        file: str | PathLike[str],
        *,
        partial: bool | None = False,
        whole: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Apply a proposal. Unless it is partial, every active case that it does not name is retired."""

    def correct(
        self,
        *ids: str,
        sample: str | None = None,
        answer: str | None = None,
        if_rev: int | None = None,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Accept a suspect's likely answer. The checks that hold the old answer follow it."""

    def cover(
        self,
        file: str,
        *,
        whole: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
        heading: str | None = None,
        nth: int | None = None,
        pointer: str | None = None,
        instruction: str | None = None,
    ) -> Output:
        """Make a case of an uncovered row, query or question; with no address, of each one in the file.

        For a section that states a policy, `dataset draft` writes cases that test it."""

    def diff(
        self,
        reference: str,
    ) -> Output:
        """Describe, in Markdown, what has changed since this branch left REF."""

    def dismiss(
        self,
        *ids: str,
        sample: str | None = None,
        undo: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Say that a suspect's expected answer is right. It is not listed again until its input or its answer changes."""

    def draft(
        self,
        file: str | PathLike[str] | None = None,
        *,
        with_: str | None = None,
        count: int | None = 2,
        class_: str | None = None,
        tag: Sequence[str] | str | None = ...,
        out: str | PathLike[str] | None = None,
        dry_run: bool | None = False,
        line: Sequence[int] | int | None = ...,
        instruction: Sequence[str] | str | None = ...,
        heading: Sequence[str] | str | None = ...,
        traffic: bool | None = False,
        target: str | None = None,
        judge: str | None = None,
        trust: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Have a model draft cases for a prompt's unguarded instructions, a policy's uncovered sections or the traffic.

        A draft for an instruction is kept only if it passes with the instruction and fails without it. Nothing joins the
        dataset until you accept it. Repeat the command to resume it."""

    def drift(
        self,
        *,
        all_: bool | None = False,
        diff: bool | None = False,
        uncovered: bool | None = False,
        check: bool | None = False,
    ) -> Output:
        """Find the cases that their sources moved under."""

    def export(
        self,
        *ids: str,
        history: bool | None = False,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        count: int | None = None,
        seed: int | None = 1,
        by: str | None = None,
        weight: Sequence[str] | str | None = ...,
        order: str | None = None,
        stable: bool | None = False,
        format: Literal['ids', 'batch', 'cases', 'json', 'jsonl', 'csv', 'inspect', 'pydantic-evals'] | None = None,
        out: str | PathLike[str] | None = None,
        quiet: bool | None = False,
    ) -> Output:
        """Write whole cases, rubrics included, in id order."""

    def extract(
        self,
        file: str | PathLike[str],
        *,
        with_: str | None = None,
        out: str | PathLike[str] | None = None,
        part_size: int | None = 12000,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Have a model copy out the cases that a source of any shape already holds, for you to review."""

    def health(
        self,
        finding: str | None = None,
        *,
        change: float | None = 5.0,
    ) -> Output:
        """List the cases that a curator should look at, and say how small a change the cases can detect.

        The JSON of one finding can be given to --ids-from. The finding `sensitivity` has the figures on changes."""

    def ignore(
        self,
        file: str,
        *,
        drop: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
        heading: str | None = None,
        nth: int | None = None,
        pointer: str | None = None,
        instruction: str | None = None,
    ) -> Output:
        """Record that no case should come from a section, or from a whole file."""

    def import_(
        self,
        file: str | PathLike[str],
        *,
        whole: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
        input: str | None = None,
        expected: str | None = None,
        id: str | None = None,
        class_: str | None = None,
        complexity: str | None = None,
        tags: str | None = None,
        rubric: str | None = None,
        checks: str | None = None,
        notes: str | None = None,
        media: str | None = None,
        vars: str | None = '',
        choices: str | None = None,
        key: str | None = None,
        order: str | None = None,
        instruction: str | None = None,
        final: str | None = None,
        turns: str | None = None,
        passage: str | None = None,
        check: str | None = None,
        level: int | None = None,
        sheet: str | None = None,
        format: str | None = None,
        encoding: str | None = None,
        no_mask: bool | None = False,
    ) -> Output:
        """Read cases from CSV, TSV, xlsx, Parquet, JSON, JSONL, YAML or Markdown.

        Obvious column names are guessed, and the mapping is remembered for the file. Give an empty name, as in
        --id '', to use no column for a field. Importing again keeps your edits, and exits with 1 if the file has
        changed the same field."""

    def log(
        self,
        *ids: str,
        sample: str | None = None,
    ) -> Output:
        """Every change and note, with who made it."""

    def ls(
        self,
        *,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """List cases, in id order."""

    def merge(
        self,
        *,
        ours: bool | None = False,
        theirs: bool | None = False,
        take: Mapping[str, Literal['ours', 'theirs']] | Sequence[str] | str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Finish a git merge, rebase, cherry-pick, revert or stash pop. Exits with 1 while a conflict is unsettled."""

    def note(
        self,
        *ids: str,
        sample: str | None = None,
        kind: Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = None,
        run: str | None = None,
        message: str | None = '',
        verdict: Literal['right', 'wrong', 'void'] | None = None,
        rubric: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        trial: int | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Leave a note or a verdict on cases.

        For example: casewright dataset note late-order --verdict wrong -m \"No refund is offered.\"

        It is about the case as it is now, or as it was at @REV, or as the named run saw it."""

    def overrides(
        self,
    ) -> Output:
        """List the fields that are kept in place of what their source says."""

    def reanchor(
        self,
        case_id: str,
        *,
        file: str | None = None,
        accept: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
        heading: str | None = None,
        nth: int | None = None,
        pointer: str | None = None,
        instruction: str | None = None,
    ) -> Output:
        """Tie a case, as it is, to another section; with no address, to the whole file.

        A drifting case whose new section reads differently is then \"changed\", until you accept it."""

    def restore(
        self,
        *ids: str,
        sample: str | None = None,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Make retired cases active again."""

    def retire(
        self,
        *ids: str,
        sample: str | None = None,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Take cases out of every sample. They stay readable."""

    def review(
        self,
        file: str | PathLike[str] | None = None,
        *,
        accept: Sequence[str] | str | None = ...,
        reject: Sequence[str] | str | None = ...,
        set_: Mapping[str, Any] | Sequence[str] | str | None = None,
        why: str | None = None,
    ) -> Output:
        """Accept, edit or reject each draft, with one key at a terminal.

        Without a file, it takes all that wait in proposals/. With nobody to ask, it lists them."""

    def sample(
        self,
        *,
        save: str | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        count: int | None = None,
        seed: int | None = 1,
        by: str | None = None,
        weight: Sequence[str] | str | None = ...,
        order: str | None = None,
        stable: bool | None = False,
        format: Literal['ids', 'batch', 'cases', 'json', 'jsonl', 'csv', 'inspect', 'pydantic-evals'] | None = None,
        out: str | PathLike[str] | None = None,
        quiet: bool | None = False,
    ) -> Output:
        """Draw a reproducible, stratified sample. Prints ids unless told otherwise."""

    def sections(
        self,
        file: str,
    ) -> Output:
        """List a file's sections, each with its anchor and the cases that come from it."""

    def show(
        self,
        *references: str,
        sample: str | None = None,
    ) -> Output:
        """Show whole cases, as they are or as they were at a revision."""

    def status(
        self,
    ) -> Output:
        """Count the cases, and say whether their sources have moved."""

    def suspects(
        self,
        *,
        sample: str | None = None,
        limit: int | None = None,
    ) -> Output:
        """Rank the cases whose expected answer is probably wrong, from the stored runs of several arms.

        No model is called. `dataset correct ID` accepts the likely answer, and `dataset dismiss ID` keeps the present one."""

    def undo(
        self,
        revision: int,
        *,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Put a revision's cases back as they were, in a new revision."""

    def update(
        self,
        *ids: str,
        sample: str | None = None,
        if_rev: int | None = None,
        why: str | None = None,
        dry_run: bool | None = False,
        set: Mapping[str, Any] | Sequence[str] | str | None = ...,
        rubric_add: Sequence[str] | str | None = ...,
        rubric_edit: Mapping[str, str] | Sequence[str] | str | None = ...,
        rubric_drop: Sequence[str] | str | None = ...,
        check_add: Sequence[str | Mapping[str, object]] | str | None = ...,
        check_drop: Sequence[str] | str | None = ...,
        var: Mapping[str, str] | Sequence[str] | str | None = ...,
        tag_add: Sequence[str] | str | None = ...,
        tag_drop: Sequence[str] | str | None = ...,
        override: bool | None = False,
        override_add: Sequence[str] | str | None = ...,
        override_drop: Sequence[str] | str | None = ...,
    ) -> Output:
        """Change the fields, rubric lines, checks or tags of cases."""

class _Runs:
    def agreement(
        self,
        run: str,
    ) -> Output:
        """Check the judge against people's grades, and correct its pass rate."""

    def arms(
        self,
        grid: str,
        case: str | None = None,
        *,
        cases: bool | None = False,
    ) -> Output:
        """Compare the arms of a grid, or their replies to one case. The run of one arm also names its grid."""

    def blame(
        self,
        base: str,
        candidate: str,
        *,
        out: str | PathLike[str] | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Find which hunks of the prompt's edit broke or fixed each case between run A and run B.

        For example: casewright runs blame before after

        A may also be a baseline of `ci`, as baselines/EVAL.json. Run the same command again to resume it."""

    def choose(
        self,
        a: str,
        b: str,
        *,
        winner: Literal['1', '2', 'tie'] | None = None,
    ) -> Output:
        """Choose between two runs' replies yourself, blind. It shows the next pair, with its sides shuffled."""

    def compare(
        self,
        base: str,
        candidate: str,
        *,
        gate: bool | None = False,
        no_worse: bool | None = False,
        test: Sequence[str] | None = None,
        must_pass: Sequence[str] | str | None = ...,
        rule: Literal['evidence', 'classic'] | None = None,
    ) -> Output:
        """Compare run B with run A on the questions that both saw."""

    def grade(
        self,
        run: str,
        case: str | None = None,
        *,
        queue: Literal['all', 'ungraded', 'judge-failed', 'split', 'disputed', 'suspect', 'random', 'narrowing', 'second', 'contested'] | None = None,
        clear: bool | None = False,
        message: str | None = '',
        verdict: Literal['right', 'wrong', 'void'] | None = None,
        rubric: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        trial: int | None = None,
    ) -> Output:
        """Grade a trial, line by line or as a whole. Your grade outranks a check's or a judge's.

        For example: casewright runs grade first late-order --rubric r1=pass,r2=fail -m \"No refund is offered.\"

        Without a CASE it takes the next trial of a queue, and without a grade it only shows that trial.
        In a queue, identical replies to one case are graded together."""

    def history(
        self,
        *runs: str,
        case: str | None = None,
        out: str | PathLike[str] | None = None,
        eval: str | None = None,
        target: str | None = None,
        sample: str | None = None,
        label: Mapping[str, str] | Sequence[str] | str | None = None,
    ) -> Output:
        """Plot the pass rate, cost and latency of a series of runs, and say at each step what changed and what moved.

        For example: casewright runs history --eval nightly

        One RUN stands for its series: the runs of its eval, or else those that share cases with it. With no RUN and no
        filter, this is the latest series."""

    def import_(
        self,
        file: str | PathLike[str],
        *,
        name: str | None = None,
        own_cases: bool | None = False,
        match_cases: bool | None = False,
        no_mask: bool | None = False,
        judge: str | None = None,
        dry_run: bool | None = False,
        id: str | None = None,
        output: str | None = None,
        score: str | None = None,
        encoding: str | None = None,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Make runs of Inspect's logs, promptfoo's results, a folder of either, or a table of outputs.

        A table is JSONL, JSON or CSV of id and output, or of id and messages."""

    def label(
        self,
        run: str,
        *,
        note: str | None = None,
        label: Mapping[str, str] | Sequence[str] | str | None = None,
        remove: Sequence[str] | str | None = ...,
    ) -> Output:
        """Change the note and the labels of a run, or of every arm of a grid."""

    def ls(
        self,
        *,
        eval: str | None = None,
        target: str | None = None,
        sample: str | None = None,
        label: Mapping[str, str] | Sequence[str] | str | None = None,
    ) -> Output:
        """List the runs, newest first."""

    def prefer(
        self,
        a: str,
        b: str,
        *,
        judge: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Have a judge choose between two runs' replies to each case, in both orders.

        A verdict that changes with the order is a tie, and is also counted as a flip."""

    def record(
        self,
        run: str,
        *,
        dry_run: bool | None = False,
    ) -> Output:
        """Write a run's automatic verdicts as notes, so that --verdict can draw them."""

    def regrade(
        self,
        run: str,
        *,
        judge: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Grade stored outputs again, by today's checks and rubrics, without calling the target."""

    def remove(
        self,
        *runs: str,
        force: bool | None = False,
        dry_run: bool | None = False,
    ) -> Output:
        """Delete runs, or whole grids, with their outputs. Notes on the dataset's cases stay."""

    def rename(
        self,
        run: str,
        new: str,
    ) -> Output:
        """Rename a run, here and in the notes that name it, or a grid."""

    def report(
        self,
        run: str,
        *,
        format: Literal['markdown', 'junit', 'csv', 'html', 'md'] | None = None,
        out: str | PathLike[str] | None = None,
        against: str | None = None,
    ) -> Output:
        """Write a run or a grid as Markdown, JUnit XML, CSV, or one HTML page with charts and a filter."""

    def save(
        self,
        run: str,
        eval: str,
        *,
        judge: str | None = None,
        required: Sequence[str] | str | None = ...,
        min_pass: float | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Save a run's or a grid's targets, prompts, judge and choice of cases as a named eval, for `run` and `ci`.

        For example: casewright runs save first support --required 'refund-*'"""

    def sheet(
        self,
        run: str,
        *,
        write_to: str | PathLike[str] | None = None,
        queue: Literal['all', 'ungraded', 'judge-failed', 'split', 'disputed', 'suspect', 'random', 'narrowing', 'second', 'contested'] | None = None,
        limit: int | None = None,
        read_from: str | PathLike[str] | None = None,
        grader: str | None = None,
        encoding: str | None = None,
        clear: bool | None = False,
        dry_run: bool | None = False,
    ) -> Output:
        """Write a queue as a workbook for an expert to grade, or read their grades back.

        For example: casewright runs sheet first --limit 50

        And once it is filled in: casewright runs sheet first --read grading.xlsx --by NAME

        The workbook shows neither the arm nor the judge's grades, and holds identical replies to one case once.
        A grid's arms are shuffled into one workbook."""

    def show(
        self,
        run: str,
        case: str | None = None,
        *,
        trials: bool | None = False,
        outcome: Sequence[Literal['passed', 'failed', 'ungraded', 'void']] | Literal['passed', 'failed', 'ungraded', 'void'] | None = ...,
        where: str | None = '',
        offset: int | None = None,
        limit: int | None = None,
    ) -> Output:
        """Show a run's totals, its trials, or one case's outputs and grades."""

    def trials(
        self,
        *runs: str,
        show: Literal['failures', 'differences', 'all', 'passed', 'failed', 'ungraded', 'void'] | None = 'failures',
        class_: str | None = None,
        pair: str | None = None,
        check: str | None = None,
        mode: str | None = None,
        words: str | None = '',
        limit: int | None = None,
    ) -> Output:
        """List a run's failures, with those that are alike together. Several runs, or a grid, get a column each."""

class _Traces:
    def accept(
        self,
        run: str,
        *modes: str,
        reject: bool | None = False,
    ) -> Output:
        """Accept the named modes of a model's proposal, or all. Their traces stay marked as model-labelled."""

    def check(
        self,
        run: str,
        *checks: str,
    ) -> Output:
        """Grade every trace of a batch by these checks, in place of those that it had.

        Write each as TYPE, TYPE=VALUE or JSON. Your own passes and fails stay."""

    def count(
        self,
        run: str | None = None,
        mode: str | None = None,
        *,
        judge: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
    ) -> Output:
        """Have a failure mode's judge or check look for it, in traces or in any run, and correct its rate by your grades.

        It goes on where it stopped, and the rate is unbiased however early it stops."""

    def coverage(
        self,
        run: str | None = None,
        *,
        seed: int | None = 0,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
        text: str | None = '',
        tool: Sequence[str] | str | None = ...,
        error: bool | None = None,
        min_score: float | None = None,
        max_score: float | None = None,
        min_steps: int | None = None,
        max_steps: int | None = None,
        min_cost: float | None = None,
        max_cost: float | None = None,
        verdict: Literal['pass', 'fail', 'none'] | None = None,
        mode: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """Show the kinds of traffic that the dataset has few or no cases for, and traces that would fill them."""

    def define(
        self,
        mode: str,
        *,
        description: str | None = None,
        line: str | None = None,
        check: str | Mapping[str, object] | None = '',
        remove: bool | None = False,
    ) -> Output:
        """Give the project a failure mode, or change one. It holds for every batch and every run."""

    def group(
        self,
        run: str,
        mode: str,
        *traces: str,
        merge: str | None = None,
        remove: bool | None = False,
    ) -> Output:
        """Put traces under a failure mode, which fails them. Also renames and merges modes."""

    def import_(
        self,
        *files: str | PathLike[str],
        name: str | None = None,
        keep_copies: bool | None = False,
        case: str | None = None,
        trial: str | None = None,
        score: str | None = None,
        session: str | None = None,
        messages: str | None = None,
        input: str | None = None,
        output: str | None = None,
        time: str | None = None,
        no_mask: bool | None = False,
        git: bool | None = False,
    ) -> Output:
        """Store traces as a batch, with secrets and personal details masked.

        It reads files or folders of OTLP JSON, Langfuse and LangSmith exports, OpenAI's or Anthropic's messages, and
        Claude Code's and Codex's transcripts. Importing a trace again adds nothing, whichever batch holds it. It exits
        with 5 if it skipped anything, or read a trace in part."""

    def listen(
        self,
        *,
        name: str | None = None,
        port: int | None = 4318,
        case: str | None = None,
        trial: str | None = None,
        score: str | None = None,
        session: str | None = None,
        no_mask: bool | None = False,
        git: bool | None = False,
    ) -> Output:
        """Take OpenTelemetry traces over HTTP on this machine, until interrupted."""

    def ls(
        self,
        run: str | None = None,
        *traces: str,
        limit: int | None = 50,
        skip: int | None = 0,
        newest: bool | None = False,
        random: bool | None = False,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
        text: str | None = '',
        tool: Sequence[str] | str | None = ...,
        error: bool | None = None,
        min_score: float | None = None,
        max_score: float | None = None,
        min_steps: int | None = None,
        max_steps: int | None = None,
        min_cost: float | None = None,
        max_cost: float | None = None,
        verdict: Literal['pass', 'fail', 'none'] | None = None,
        mode: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """List a page of the traces of one batch or of all, or of the named ones."""

    def modes(
        self,
        run: str | None = None,
        *,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
    ) -> Output:
        """List the failure modes, with how often people and detectors found each, and whether new ones still appear."""

    def note(
        self,
        run: str,
        trace: str,
        *,
        verdict: Literal['pass', 'fail'] | None = None,
        message: str | None = '',
        step: int | None = None,
        mode: Sequence[str] | str | None = ...,
        clear: bool | None = False,
    ) -> Output:
        """Mark a trace as passed or failed, and pin a note to a step. A pass takes back the notes of a failure."""

    def promote(
        self,
        run: str | None = None,
        trace: str | None = None,
        *more: str,
        mode: str | None = None,
        limit: int | None = None,
        step: int | None = None,
        id_: str | None = None,
        rubric: Sequence[str] | str | None = ...,
        scripted: bool | None = False,
        no_system: bool | None = False,
        no_mask: bool | None = False,
        yes: bool | None = False,
        why: str | None = None,
        dry_run: bool | None = False,
    ) -> Output:
        """Add a case for each trace: the conversation up to a step, its tool results to replay, and your note as a rubric.

        Name a batch and its traces, or give --mode. All that goes into the dataset is printed first."""

    def propose(
        self,
        run: str,
        *,
        target: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
    ) -> Output:
        """Have a model propose modes for the notes that have none. Nothing counts until you accept it."""

    def rename(
        self,
        mode: str,
        new: str,
    ) -> Output:
        """Rename a failure mode in every batch, run and promoted case. A name that is taken merges the two."""

    def rubric(
        self,
        run: str,
        mode: str,
        *,
        line: str | None = '',
    ) -> Output:
        """Make a failure mode a rubric line, which holds for every batch. A judge counts it, and promoted cases get it."""

    def sample(
        self,
        run: str | None = None,
        *,
        size: int | None = 100,
        seed: int | None = 0,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
        text: str | None = '',
        tool: Sequence[str] | str | None = ...,
        error: bool | None = None,
        min_score: float | None = None,
        max_score: float | None = None,
        min_steps: int | None = None,
        max_steps: int | None = None,
        min_cost: float | None = None,
        max_cost: float | None = None,
        verdict: Literal['pass', 'fail', 'none'] | None = None,
        mode: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """Draw traces to read. The sample spreads over the kinds of traffic, and favours the unusual."""

    def show(
        self,
        run: str,
        trace: str,
    ) -> Output:
        """Print a trace with its steps numbered. TRACE is a case's id, with :N for any trial but the first."""

    def similar(
        self,
        run: str,
        trace: str,
        *,
        limit: int | None = 10,
        among: int | None = 5000,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
        text: str | None = '',
        tool: Sequence[str] | str | None = ...,
        error: bool | None = None,
        min_score: float | None = None,
        max_score: float | None = None,
        min_steps: int | None = None,
        max_steps: int | None = None,
        min_cost: float | None = None,
        max_cost: float | None = None,
        verdict: Literal['pass', 'fail', 'none'] | None = None,
        mode: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """List the traces, of every batch, in which the user asks most nearly what they ask in this one."""

    def trend(
        self,
        run: str | None = None,
        mode: str | None = None,
        *,
        by: str | None = 'day',
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
    ) -> Output:
        """Plot a failure mode's rate, or errors, latency or cost, over time or by release, and say where it changed.

        A mode's rate comes from what `traces count` and `traces watch` have found. This calls no judge."""

    def watch(
        self,
        run: str | None = None,
        *,
        folder: str | PathLike[str] | None = None,
        judge: str | None = None,
        mode: Sequence[str] | str | None = ...,
        once: bool | None = False,
        every: float | None = 5,
        on_alarm: str | None = None,
        daily_calls: int | None = None,
        daily_cost: float | None = None,
        batch: Sequence[str] | str | None = ...,
        since: str | None = None,
        until: str | None = None,
        meta: Mapping[str, str] | Sequence[str] | str | None = ...,
        case: str | None = None,
        trial: str | None = None,
        score: str | None = None,
        session: str | None = None,
        messages: str | None = None,
        input: str | None = None,
        output: str | None = None,
        time: str | None = None,
        no_mask: bool | None = False,
        git: bool | None = False,
    ) -> Output:
        """Grade new traffic until interrupted, and raise an alarm when a failure mode rises.

        Checks see every trace, and a judge a random share within a daily budget. It exits with 1 at an alarm, and with 5
        if something could not be graded or read."""

class _Judge:
    def add(
        self,
        name: str,
        *,
        target: str | None = None,
        member: Sequence[str] | str | None = ...,
    ) -> Output:
        """Name a judge, with a file of instructions to edit, or a panel of judges that vote."""

    def audit(
        self,
        run: str,
        *,
        judge: str | None = None,
        size: int | None = 30,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Show a judge a run's trials again, altered, and count the verdicts that move or stay when they should not.

        It exits with 1 on a finding, and with 4 if the judge passed nothing that could be tested."""

    def disputes(
        self,
        run: str,
    ) -> Output:
        """List where the judge differs from people, and they from each other, by rubric line, with everyone's reasons."""

    def example(
        self,
        run: str,
        case: str,
        line: str,
        *,
        judge: str | None = None,
        trial: int | None = None,
        force: bool | None = False,
        dry_run: bool | None = False,
    ) -> Output:
        """Keep a person's grade of one line, with their comment, as an example for a judge."""

    def ls(
        self,
    ) -> Output:
        """List the named judges, with their fingerprints."""

    def needs(
        self,
        run: str,
        *,
        margin: float | None = 5,
    ) -> Output:
        """Say how many more grades the corrected pass rate needs for a narrower interval.

        It exits with 4 when the run itself is too small for that."""

    def people(
        self,
        run: str,
    ) -> Output:
        """Measure how well the people who graded a run agree with each other, by rubric line."""

    def reword(
        self,
        run: str,
        case: str,
        line: str,
        text: str,
        *,
        everywhere: bool | None = False,
    ) -> Output:
        """Reword a rubric line, in the dataset and in a run. Its grades lapse until it is graded again."""

    def settle(
        self,
        run: str,
        case: str,
        line: str,
        mark: Literal['pass', 'fail'],
        *,
        message: str | None = '',
        trial: int | None = None,
    ) -> Output:
        """Settle a line on which people differ. This grade counts, and each of theirs is kept."""

    def tune(
        self,
        judge: str,
        *runs: str,
        rewriter: str | None = None,
        rounds: int | None = 3,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Improve a judge's instructions against people's grades of some runs, and measure it on grades held back.

        The grades that it uses no longer count towards a corrected pass rate."""

class _Prompt:
    def baseline(
        self,
        folder: str,
        *,
        prompt: str | PathLike[str] | None = None,
        trials: int | None = 2,
        cluster: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Freeze the suite, and measure the prompt on both splits. Run it again after changing the suite."""

    def best(
        self,
        folder: str,
    ) -> Output:
        """Name the best version: the last that the gate kept."""

    def call(
        self,
        target: str,
    ) -> Output:
        """Act as a runner for Prompt Rail's scripts: read {prompt, case, vars}, and print a target's answer."""

    def coverage(
        self,
        file: str | PathLike[str],
        *,
        min: float | None = None,
        thorough: bool | None = False,
        trust: bool | None = False,
        dry_run: bool | None = False,
        target: str | None = None,
        judge: str | None = None,
        user: str | None = None,
        with_: str | None = None,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        count: int | None = None,
        seed: int | None = 1,
        by: str | None = None,
        weight: Sequence[str] | str | None = ...,
        order: str | None = None,
        stable: bool | None = False,
    ) -> Output:
        """Take away each instruction of a prompt or a skill, and see whether any case gets worse.

        For example: casewright prompt coverage system.md --target small --min 0.8

        After an edit, only what changed is tried again. --no-cache starts afresh."""

    def deliver(
        self,
        folder: str,
        *,
        to: str | PathLike[str] | None = None,
        yes: bool | None = False,
        from_: str | PathLike[str] | None = None,
        column: Mapping[str, str] | Sequence[str] | str | None = None,
        count: int | None = 100,
        trials: int | None = 2,
        dry_run: bool | None = False,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Hand over the best prompt with its gain, its remaining failures and the log. This reveals the test cases.

        The gain is measured afresh, on cases whose results nobody was shown: by default, those of the dataset that
        match the filters given to `init`. Exits with 1 if the prompt contains a case's wording."""

    def diagnose(
        self,
        folder: str,
        *,
        version: str | None = None,
        count: int | None = 10,
    ) -> Output:
        """Show the lowest train cases, and those that flip between trials. Of test, only the total."""

    def diff(
        self,
        folder: str,
        *versions: str,
    ) -> Output:
        """Show what changed between two versions; by default, from the latest one's parent to it."""

    def gate(
        self,
        *,
        min_train_gain: float | None = 0,
        max_test_drop: float | None = 0.02,
        force: bool | None = False,
        rule: Literal['evidence', 'classic'] | None = 'classic',
        base_train: str | PathLike[str],
        base_test: str | PathLike[str],
        cand_train: str | PathLike[str],
        cand_test: str | PathLike[str],
    ) -> Output:
        """Gate four of Prompt Rail's run files. Exits with 0 for KEEP, 1 for REVERT and 3 for OVERFIT."""

    def improve(
        self,
        folder: str,
        *,
        with_: str,
        rounds: int | None = 3,
        rewriter: Literal['edit', 'gepa'] | None = 'edit',
        search_trials: int | None = None,
        cluster: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Run the loop unattended. The rewriter sees train failures and past hypotheses, and nothing of test."""

    def init(
        self,
        folder: str,
        *,
        from_: str | PathLike[str] | None = None,
        column: Mapping[str, str] | Sequence[str] | str | None = None,
        no_smoke: bool | None = False,
        yes: bool | None = False,
        dry_run: bool | None = False,
        target: str | None = None,
        judge: str | None = None,
        prompt: str | PathLike[str] | None = None,
        test_share: float | None = 0.3,
        must_pass: Sequence[str] | str | None = ...,
        threshold: float | None = 0.9,
        user: str | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        count: int | None = None,
        seed: int | None = 1,
        by: str | None = None,
        weight: Sequence[str] | str | None = ...,
        order: str | None = None,
        stable: bool | None = False,
    ) -> Output:
        """Make a workdir: a suite split into train and test, and the first prompt."""

    def log(
        self,
        folder: str,
        *,
        out: str | PathLike[str] | None = None,
    ) -> Output:
        """List the versions with their scores and decisions, and say where the loop stands."""

    def preview(
        self,
        prompt: str,
        *,
        edit: str | PathLike[str] | None = None,
        text: str | None = None,
        pin: Sequence[str] | str | None = ...,
        dry_run: bool | None = False,
        target: str | None = None,
        judge: str | None = None,
        user: str | None = None,
        trust: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """Show a few cases' replies and grades under an edit, beside the previous version's. This is no evidence.

        For example: casewright prompt preview system.md --edit shorter.md --pin late-order"""

    def reveal(
        self,
        folder: str,
    ) -> Output:
        """Show the test cases' outputs and results. The registry records it, and they can then confirm no edit."""

    def submit(
        self,
        prompt: str,
        *,
        hypothesis: str,
        edit: str | PathLike[str] | None = None,
        text: str | None = None,
        dry_run: bool | None = False,
        target: str | None = None,
        judge: str | None = None,
        user: str | None = None,
        trust: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
    ) -> Output:
        """Send an edit to the gate, first making a suite and its baseline if there is none. The file is not changed.

        Exits as `prompt try` does."""

    def talk(
        self,
        prompt: str,
        *,
        say: Sequence[str] | str | None = ...,
        keep: bool | None = False,
        edit: str | PathLike[str] | None = None,
        text: str | None = None,
        var: Mapping[str, str] | Sequence[str] | str | None = None,
        target: str | None = None,
        trust: bool | None = False,
        dry_run: bool | None = False,
        rubric: Sequence[str] | str | None = ...,
        contains: str | None = None,
        equals: str | None = None,
        called: Sequence[str] | str | None = ...,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Talk to the target, with its tools, under an edit of its prompt.

        For example: casewright prompt talk system.md --say \"Cancel my order\" --say \"Number 7\" --keep --called cancel_order"""

    def try_(
        self,
        folder: str,
        file: str | PathLike[str] | None = None,
        *,
        hypothesis: str,
        text: str | None = None,
        rule: Literal['evidence', 'classic'] | None = 'evidence',
        cluster: str | None = None,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """One whole iteration: leak check, measure, gate, record. Repeat the command to resume it.

        Exits with 0 for KEEP, 1 for REVERT, 3 for OVERFIT and 4 for INCONCLUSIVE."""

class _Skill:
    def advise(
        self,
        skill: str | PathLike[str],
        *,
        history_dir: Sequence[str | PathLike[str]] | str | PathLike[str] | None = ...,
        config: str | PathLike[str] | None = None,
        mistakes_dir: str | PathLike[str] | None = None,
        transcripts: str | PathLike[str] | None = None,
        apply: bool | None = False,
    ) -> Output:
        """What to improve in one skill, from its files, your sessions and the mistakes journal."""

    def catalog(
        self,
        root: str | PathLike[str],
        *,
        profile: Literal['dsh', 'claude-code'] | None = None,
        catalog_from: str | PathLike[str] | None = None,
        with_user: bool | None = False,
    ) -> Output:
        """Print the message that lists the skills to the model. ROOT is a project, or a folder of skills."""

    def discover(
        self,
        root: str | PathLike[str] | None = None,
        *,
        history_dir: Sequence[str | PathLike[str]] | str | PathLike[str] | None = ...,
        config: str | PathLike[str] | None = None,
        mistakes_dir: str | PathLike[str] | None = None,
    ) -> Output:
        """Which skill to fix or write next, from what agents did across all your sessions."""

    def draft(
        self,
        skill: str | PathLike[str],
        *,
        since: str | None = None,
        apply: bool | None = False,
    ) -> Output:
        """Draft runtime cases from expectations, promises, gained capabilities and numbered steps.

        Exits with 1 when there are drafts and they were not written."""

    def history(
        self,
        skill: str | PathLike[str],
        *,
        history_dir: Sequence[str | PathLike[str]] | str | PathLike[str] | None = ...,
        apply: bool | None = False,
    ) -> Output:
        """Draft trigger queries from what you really typed. They are masked as traces are, which leaves names."""

    def lint(
        self,
        skill: str | PathLike[str] | None = None,
        *,
        config: str | PathLike[str] | None = None,
        profile: Sequence[Literal['dsh', 'claude-code']] | Literal['dsh', 'claude-code'] | None = ...,
        strict: bool | None = False,
    ) -> Output:
        """Find what a harness would reject, and where a skill's promises, behaviour and cases disagree.

        Runs none of the skill's code. Exits with 1 on a warning or an error."""

    def review(
        self,
        skill: str | PathLike[str],
        *,
        accept: Sequence[str] | str | None = ...,
        drop: Sequence[str] | str | None = ...,
        set_: Mapping[str, str] | Sequence[str] | str | None = None,
        history: bool | None = False,
        history_dir: Sequence[str | PathLike[str]] | str | PathLike[str] | None = ...,
        since: str | None = None,
    ) -> Output:
        """Accept, edit or reject each draft and mined query, with one key at a terminal.

        Cases that are already there stay as they are."""

    def runtime(
        self,
        skill: str | PathLike[str],
        evals: str | PathLike[str] | None = None,
        *,
        against: str | None = None,
        cluster: str | None = None,
        dry_run: bool | None = False,
        target: str | None = None,
        trust: bool | None = False,
        judge: str | None = None,
        trials: int | None = None,
        environment: str | None = None,
        name: str | None = None,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Run each case through an agent, without the skill and with it. The exit code is the gate's decision."""

    def trigger(
        self,
        skill: str | PathLike[str],
        queries: str | PathLike[str] | None = None,
        *,
        markdown: bool | None = False,
        root: str | PathLike[str] | None = None,
        cluster: str | None = None,
        dry_run: bool | None = False,
        target: str | None = None,
        trust: bool | None = False,
        agent: bool | None = None,
        trials: int | None = 1,
        name: str | None = None,
        profile: Literal['dsh', 'claude-code'] | None = None,
        catalog_from: str | PathLike[str] | None = None,
        with_user: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Measure whether a skill triggers on its queries; for a folder of skills, which takes whose.

        Exits with 1 if a query is misrouted, and 5 if a trial is void."""

    def tune(
        self,
        skill: str | PathLike[str],
        queries: str | PathLike[str] | None = None,
        *,
        target: str | None = None,
        description: str | PathLike[str] | None = None,
        hypothesis: str | None = '',
        with_: str | None = None,
        rounds: int | None = 3,
        apply: bool | None = False,
        root: str | PathLike[str] | None = None,
        dry_run: bool | None = False,
        profile: Literal['dsh', 'claude-code'] | None = None,
        catalog_from: str | PathLike[str] | None = None,
        with_user: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Iterate a description as a prompt suite, in prompts/skill-NAME.

        One that takes a neighbour's queries is not kept."""

class _Task:
    def approve(
        self,
        suite: str,
        task: str,
        *,
        undo: bool | None = False,
        suites: str | PathLike[str] | None = None,
    ) -> Output:
        """Let a task be prepared and run. The rest of its file stays as it is."""

    def ls(
        self,
        suite: str | None = None,
        *,
        suites: str | PathLike[str] | None = None,
    ) -> Output:
        """List the suites and their tasks, proposed ones included."""

    def prepare(
        self,
        suite: str,
        task: str,
        folder: str | PathLike[str],
        *,
        suites: str | PathLike[str] | None = None,
    ) -> Output:
        """Build a verified repository with only the base's history, the staged change and the inputs."""

    def propose(
        self,
        repo: str | PathLike[str],
        commit: str,
        *,
        suite: str | None = 'proposals',
        session: Literal['code-review', 'spec-review', 'process'] | None = 'code-review',
        name: str | None = None,
        suites: str | PathLike[str] | None = None,
    ) -> Output:
        """Draft a task from a commit. It is listed, and never prepared or run until it is approved."""

    def run(
        self,
        suite: str,
        *,
        suites: str | PathLike[str] | None = None,
        cluster: str | None = None,
        dry_run: bool | None = False,
        baseline: str,
        candidate: str,
        judge: str | None = None,
        trials: int | None = None,
        task: Sequence[str] | str | None = ...,
        name: str | None = None,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Run two agents on a suite's approved tasks. The exit code is the gate's decision."""

    def touched(
        self,
        *paths: str,
        since: str | None = None,
        suites: str | PathLike[str] | None = None,
    ) -> Output:
        """Name the suites that a change touches. Paths start at the top of the repository."""

    def verify(
        self,
        folder: str | PathLike[str],
        base: str,
    ) -> Output:
        """Compare every stored object with what BASE and the staged change reach. Exits with 1 on any finding."""

class Commands:
    def __init__(self, root: Path) -> None: ...

    def demo(
        self,
        folder: str | PathLike[str] | None = None,
    ) -> Output:
        """Create the example project, by default in ./casewright-demo. Needs no key and no network."""

    def init(
        self,
        *,
        agent: bool | None = False,
        from_: str | PathLike[str] | None = None,
    ) -> Output:
        """Write casewright.toml in this folder. What a file that is already there says is kept."""

    def status(
        self,
    ) -> Output:
        """Say what needs attention: drift, a regression, ungraded trials and unread traces.

        It reads up to 500 cases of the newest batch of traces, and of five runs: the newest of each target and suite.
        A regression is a fall from the target's previous run whose 95% interval lies below zero. It exits with 0
        whatever it finds; `ci` is the command that fails a build."""

    def doctor(
        self,
        *,
        repair: bool | None = False,
    ) -> Output:
        """Verify every stored file, the targets and the sandbox. Runs no program. Exits with 1 while a problem remains."""

    targets: _Targets

    dataset: _Dataset

    def run(
        self,
        eval: str | None = None,
        *,
        min_pass: float | None = None,
        resume: str | None = None,
        race: bool | None = False,
        cache: bool | None = False,
        cluster: str | None = None,
        dry_run: bool | None = False,
        target: str | None = None,
        prompt: str | PathLike[str] | None = None,
        param: Mapping[str, Any] | Sequence[str] | str | None = None,
        judge: str | None = None,
        user: str | None = None,
        trials: int | None = None,
        name: str | None = None,
        note: str | None = None,
        label: Mapping[str, str] | Sequence[str] | str | None = None,
        outside_media: bool | None = False,
        targets: Sequence[str] | str | None = ...,
        prompts: Sequence[str | PathLike[str]] | str | PathLike[str] | None = ...,
        vary: Mapping[str, Any] | Sequence[str] | str | None = None,
        skip: Sequence[str] | str | None = ...,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        class_: Sequence[str] | str | None = ...,
        complexity: Sequence[Literal['simple', 'medium', 'complex', 'unrated']] | Literal['simple', 'medium', 'complex', 'unrated'] | None = ...,
        tag: Sequence[str] | str | None = ...,
        status: Literal['active', 'retired', 'all'] | None = None,
        rubric: Literal['yes', 'no'] | None = None,
        expected: Literal['yes', 'no'] | None = None,
        id: Sequence[str] | str | None = ...,
        exclude: Sequence[str] | str | None = ...,
        sample: str | None = None,
        ids_from: str | PathLike[str] | None = None,
        changed_since: int | None = None,
        restarted: bool | None = False,
        at: int | None = None,
        verdict: Sequence[Literal['right', 'wrong', 'void']] | Literal['right', 'wrong', 'void'] | None = ...,
        never_graded: bool | None = False,
        note_kind: Sequence[Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation']] | Literal['graded', 'analyze', 'difficult', 'rubric-suspect', 'observation'] | None = ...,
        graded_in: Sequence[str] | str | None = ...,
        mode: Sequence[str] | str | None = ...,
        overridden: bool | None = False,
        source: Sequence[str] | str | None = ...,
        anchor: Sequence[str] | str | None = ...,
        grep: Sequence[str] | str | None = ...,
        regex: bool | None = False,
        case_sensitive: bool | None = False,
        word: Sequence[str] | str | None = ...,
        not_: Sequence[str] | str | None = ...,
        count: int | None = None,
        seed: int | None = 1,
        by: str | None = None,
        weight: Sequence[str] | str | None = ...,
        order: str | None = None,
        stable: bool | None = False,
    ) -> Output:
        """Run cases against a target, and grade the outputs. Takes all active cases unless told otherwise.

        For example: casewright run --target openai/MODEL --prompt system.md -n 20

        EVAL names a table of casewright.toml that holds flags, and those given here override it. To turn off a switch
        that it turns on, write --no-FLAG."""

    def ci(
        self,
        *evals: str,
        accept: bool | None = False,
        markdown: str | PathLike[str] | None = None,
        junit: str | PathLike[str] | None = None,
        cache: bool | None = False,
        dry_run: bool | None = False,
        concurrency: int | None = None,
        no_cache: bool | None = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Output:
        """Check the dataset and its sources, run the named evals or all of them, and compare each with its baseline.

        Exits with 1 on a regression or drift, 4 when no baseline fits the cases, and 5 when it could not finish."""

    runs: _Runs

    traces: _Traces

    judge: _Judge

    prompt: _Prompt

    skill: _Skill

    task: _Task

    def schema(
        self,
        name: Literal['settings', 'proposal', 'prompt-suite', 'task-suite', 'task'],
    ) -> Output:
        """Print the JSON Schema of casewright.toml, a proposal, suite.yaml, suite.toml or task.toml."""
