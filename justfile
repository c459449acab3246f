bin := ".venv/bin"

# Create the example project and open it.
demo: _install
    {{bin}}/casewright demo

test *arguments: _install
    {{bin}}/pytest -n auto {{arguments}}

lint: _install
    {{bin}}/ruff check .
    {{bin}}/ruff format --check .
    {{bin}}/mypy --strict src
    {{bin}}/lint-imports

# Run the benchmarks and simulations, or only those named.
bench *names: _install
    {{bin}}/pip install -q -e ".[bench]"
    {{bin}}/python -m tests.benchmarks {{names}}

# Draw screenshots/ again from the demo.
screenshots: _install
    {{bin}}/python -m tests.screenshots

# Write the references, the typed API and the table of operations again from the code.
references: _install
    {{bin}}/python -m tests.references

_install:
    test -x {{bin}}/pytest || (python3 -m venv .venv && {{bin}}/pip install -q -e ".[dev]")
