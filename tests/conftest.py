import os

import hypothesis
import pytest

# A broken extension must fail the tests, not send them to the Python engine.
os.environ.setdefault("NEST_ENGINE", "c")

import nest

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.register_profile(
    "brief", hypothesis.settings.get_profile("seeded"), max_examples=20
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def registry():
    return nest.Registry()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"engine: {nest.ENGINE}")
