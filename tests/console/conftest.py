import pytest

from tests.console.support import Analyst, new_app, new_desk


@pytest.fixture
def desk():
    return new_desk()


@pytest.fixture
def app(desk):
    return new_app(desk)


@pytest.fixture
def ana(app):
    return Analyst(app)
