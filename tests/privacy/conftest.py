import pytest

from tests.cli.conftest import ueba  # noqa: F401
from tests.graylog.conftest import _token_and_no_pauses, gelf_input, graylog  # noqa: F401
from tests.privacy.company import PEOPLE, events
from tests.store.conftest import aws, connect, kv, s3_endpoint  # noqa: F401
from ueba.files.writing import write_table


@pytest.fixture
def run(ueba, tmp_path):  # noqa: F811
    """Runs a command line that must succeed, beside the company's files, and returns all that it printed."""
    write_table(events(), tmp_path / "events.csv")
    write_table(PEOPLE, tmp_path / "people.csv")

    def succeed(line, *more):
        status, out, err = ueba(line, *more)
        assert status == 0, err
        return out + err

    return succeed
