"""Keeps compiled modules, even where `PYTHONDONTWRITEBYTECODE` is set, as it is in many containers.

Otherwise every process that a test starts compiles the package again, and every session compiles Hypothesis.
"""

import sys

sys.dont_write_bytecode = False
