"""`python -m tests.benchmarks [NAME...]` runs the named benchmarks, or all of them."""

import compileall
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import casewright

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))

# As an installed package is, whatever PYTHONDONTWRITEBYTECODE says.
compileall.compile_dir(Path(casewright.__file__).parent, quiet=1)

with tempfile.TemporaryDirectory() as home:
    os.environ.update(HOME=home, XDG_CACHE_HOME=f"{home}/cache", XDG_CONFIG_HOME=f"{home}/config")
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(NAMES)}.")
        benchmark = import_module(f"tests.benchmarks.{name}")
        print(f"\n## {name}: {benchmark.__doc__.splitlines()[0]}\n", flush=True)
        benchmark.main()
