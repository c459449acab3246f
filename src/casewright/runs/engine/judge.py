"""Having the judge grade one reply: asked once, and once more if its answer cannot be read."""

from casewright.base.conversation import Conversation, Usage
from casewright.base.machine_paths import portable
from casewright.checks.check import GradingError, LineGrade
from casewright.dataset.case import Case
from casewright.grading.judge import judge_request, read_verdicts
from casewright.runs.engine.caller import Caller, Response
from casewright.runs.store.records import Grading, TrialRow
from casewright.targets.protocol import VoidError

TIMES_ASKED = 2


async def judge_trial(
    judge: Caller, judge_fingerprint: str, case: Case, trial: TrialRow, reply: Conversation
) -> Grading:
    def read(answer: Conversation) -> dict[str, LineGrade]:
        return read_verdicts(answer, [line.id for line in case.rubric], reply)

    def is_readable(answer: Conversation) -> bool:
        try:
            return bool(read(answer))
        except GradingError:
            return False

    answers: list[Response] = []
    lines, fault = {}, None
    for _ in range(TIMES_ASKED):
        try:
            answers.append(await judge.ask(judge_request(case, reply, trial.trial, fault=fault), keep=is_readable))
            lines, fault = read(answers[-1].reply), None
            break
        except GradingError as error:
            fault = str(error)
        except VoidError as error:
            fault = f"the judge gave no answer: {error}"
    usages = [answer.reply.usage for answer in answers if answer.reply.usage]
    costs = [answer.cost for answer in answers if answer.cost is not None]
    return Grading(
        attempt=trial.attempt,
        fingerprint=case.fingerprint,
        grader="judge",
        judge=judge_fingerprint,
        lines=lines,
        error=fault and portable(fault, judge.folder),
        usage=Usage.total(usages) if usages else None,
        cost=sum(costs) if costs else None,
    )
