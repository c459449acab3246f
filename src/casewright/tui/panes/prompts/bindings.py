"""The keys that both views share. They are declared before the views' own, so that a narrow footer keeps them."""

from casewright.tui.keys import key

PLAYGROUND = key("prompts.playground", "p", "Edit the prompt in the playground, and try it", "playground")
VIEW = key("prompts.view", "v", "Switch between coverage and tuning", "coverage/tuning")
START = key("prompts.start", "n", "Start a suite")
