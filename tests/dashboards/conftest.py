import copy
from functools import partial

import pytest

import tests.dashboards.spl  # noqa: F401  (extends the double)
from tests.dashboards.site import set_up_site
from tests.dashboards.sketch import Sketch
from tests.splunk.double.splunkd import Splunkd


@pytest.fixture(scope="session")
def _site():
    with Splunkd() as splunkd:
        set_up_site(splunkd)
        yield splunkd


@pytest.fixture
def splunkd(_site):
    """A running site. Feedback that a test gives is forgotten after it."""
    before = copy.deepcopy(_site.kv.collections)
    yield _site
    _site.kv.collections = before


@pytest.fixture
def fresh_splunkd():
    with Splunkd() as splunkd:
        yield splunkd


@pytest.fixture(scope="session")
def studio_of(pytestconfig, chromium):
    """Makes browser windows. The npm packages are installed once, in pytest's cache."""
    from tests.dashboards.browser import Studio, Web, build_bundle

    bundle = build_bundle(pytestconfig.cache.mkdir("studio"))
    with Web(bundle) as web:
        yield partial(Studio, chromium, web)


@pytest.fixture(params=["sketch", pytest.param("studio", marks=pytest.mark.slow)])
def window(request):
    """Opens a window on a splunkd, signed in as some user. A test that takes it runs without and with a browser."""
    kind = Sketch if request.param == "sketch" else request.getfixturevalue("studio_of")
    opened = []

    def open_window(splunkd, user="ana"):
        opened.append(kind(partial(splunkd.search, user=user)))
        return opened[-1]

    yield open_window
    for each in opened:
        each.close()
