"""Why an answer ended, in the words of every server and agent that we call."""

from casewright.base.conversation import Conversation
from casewright.base.text import one_line
from casewright.targets.protocol import VoidError

# Some servers give no ending at all. Together says `eos`, and Text Generation Inference `eos_token`.
WHOLE = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "tool_use", "function_call")
# vLLM says `repetition` when it stops a model that loops, and Mistral `model_length` when the context is full.
CUT_SHORT = ("length", "max_tokens", "model_length", "model_context_window_exceeded", "pause_turn", "repetition")
REFUSED = ("refusal", "content_filter")


def ended(reply: Conversation, ending: str | None) -> Conversation:
    """After any other ending nobody knows whether the answer is whole, so it is neither graded nor cached."""
    word = (ending or "").lower()
    if word in WHOLE:
        return reply
    if word in CUT_SHORT:
        return reply.replace(truncated=True)
    if word in REFUSED:
        return reply.replace(refused=True)
    cause = f"the answer ended with {one_line(word, 60)!r}, so it may not be whole: {one_line(reply.output, 120)!r}"
    raise VoidError(cause, reply.usage)
