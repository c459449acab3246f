"""The verbs that work with Prompt Rail's own scripts: gate and call."""

import sys
from typing import Any

import click

from casewright.base.formats.documents import parse_json
from casewright.base.storage.files import decode
from casewright.cli.console import Exit, emit, exit_for, say_decision, warn
from casewright.cli.invocation import Command, Invocation, pass_invocation, rule_option
from casewright.prompts.run_files import RunFiles
from casewright.prompts.runner import relay
from casewright.runs.gate.classic import ClassicRule


@click.command(cls=Command)
@click.option("--base-train", required=True, metavar="FILE")
@click.option("--base-test", required=True, metavar="FILE")
@click.option("--cand-train", required=True, metavar="FILE")
@click.option("--cand-test", required=True, metavar="FILE")
@click.option("--min-train-gain", type=float, default=0.0, show_default=True, help="For the classic rule.")
@click.option("--max-test-drop", type=float, default=0.02, show_default=True, help="For the classic rule.")
@click.option("--force", is_flag=True, help="Gate runs of different suites.")
@rule_option(default="classic", help="`evidence` allows for noise, and may be INCONCLUSIVE.")
@pass_invocation
def gate(here: Invocation, /, min_train_gain: float, max_test_drop: float, force: bool, **flags: Any) -> Exit:
    """Gate four of Prompt Rail's run files. Exits with 0 for KEEP, 1 for REVERT and 3 for OVERFIT."""
    rule = flags.pop("rule")
    files = RunFiles(**{name: here.path(path) for name, path in flags.items()})
    verdict, warnings = files.gate(
        rule, ClassicRule(min_train_gain=min_train_gain, max_test_drop=max_test_drop), force=force
    )
    for warning in warnings:
        warn(warning)
    scores = {"rule": rule, "train": verdict.train.candidate, "test": verdict.test and verdict.test.candidate}
    here.answer(verdict.to_json() | scores, lambda: say_decision(verdict.decision, verdict.reason))
    return exit_for(verdict.decision)


@click.command(cls=Command)
@click.argument("target")
@pass_invocation
def call(here: Invocation, target: str) -> None:
    """Act as a runner for Prompt Rail's scripts: read {prompt, case, vars}, and print a target's answer."""
    emit(relay(here.project, target, parse_json(decode(sys.stdin.buffer.read(), "stdin"), "stdin")).encode())
