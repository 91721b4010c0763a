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
    "brief", hypothesis.settings.get_profile("seeded"), max_examples=10
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def registry():
    return nest.Registry()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"engine: {nest.ENGINE}")


def pytest_addoption(parser):
    parser.addoption("--skip-missing-packages", action="store_true", help="let importorskip skip")


def refuse_skip(report, config):
    """Fail a test that a missing package would skip, so that none drops out unnoticed."""
    is_missing = report.skipped and "could not import" in str(report.longrepr)
    if is_missing and not config.getoption("--skip-missing-packages"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip((yield), item.config)
