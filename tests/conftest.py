"""Command-line options, which pytest looks for here before it has found e2e/conftest.py."""


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="every test on every runtime, and the long tests")
