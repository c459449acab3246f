import pytest


@pytest.fixture
def ten(here, server):
    """Ten cases, and a model `m` that echoes them; the first seven expect the echo."""
    checks = [{"type": "equals"}]
    here.apply(
        [{"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}" if n < 7 else "no", "checks": checks} for n in range(10)]
    )
    here.model("m", server, retries=0, prices={"input": 1000, "output": 2000})
    return here
