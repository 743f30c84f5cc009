import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and outside tools, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def chromium():
    """One for all tests, since Playwright cannot start twice in a thread."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("UEBA_HOME", str(tmp_path_factory.mktemp("home")))
