"""Reading a whole promptfoo project into cases, prompts, targets and a named eval."""
