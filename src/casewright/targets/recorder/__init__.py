"""Records what a function does while it runs: its frameworks' runs, its own requests to models, and its spans.

`calls.recorded` and `spans.recording` are the ways in. `library.Library` is what each framework's module provides.

The package is also sent to the application's own interpreter, where it has another name. So it uses only the standard
library of Python 3.8 and relative imports, and it never imports a library that the application has not.
"""

FRAMEWORK = "casewright.framework"
"""The key that marks a recorded result, which `frameworks.results` reads."""
