"""What staff who are no admins can read, run and write."""

import pytest

from tests.splunk.double.splunkd import Splunkd, session_key
from tests.splunk.double.syntax import SearchFailedError
from ueba.errors import UebaError
from ueba.splunk import installation
from ueba.splunk.rest import Rest
from ueba.splunk.search import Search

PAST_THE_CHECKS = "no events; say where"


@pytest.fixture
def splunkd():
    with Splunkd() as running:
        yield running


def start(splunkd, options=""):
    """Why an empty Splunk does not start."""
    with pytest.raises(SearchFailedError) as failure:
        splunkd.search(f"| uebasetup action=start {options}", latest="now")
    return str(failure.value)


@pytest.mark.parametrize("user", ["uma", "ana", "max"])
def test_only_admins_reach_the_saved_searches_and_secrets(splunkd, user):
    rest = Rest(splunkd.address, session_key(user))
    with pytest.raises(UebaError, match="404"):
        rest.run_saved("UEBA - Notify")
    with pytest.raises(UebaError, match="403"):
        rest.entries("storage", "passwords")


def test_a_saved_search_that_a_site_shares_runs_with_its_caller_s_rights(splunkd):
    with pytest.raises(SearchFailedError, match="uma lacks the capability"):
        splunkd.run_saved("UEBA - Train windows", user="uma")


def test_start_names_the_roles_that_could_read_the_scores_until_that_is_intended(splunkd):
    assert "The roles power, user can search the index ueba" in start(splunkd)
    assert "readers=power,user" in start(splunkd, "readers=power")
    assert PAST_THE_CHECKS in start(splunkd, "readers=power,user")


def test_the_change_that_start_asks_for_leaves_the_index_to_our_roles(splunkd):
    for role in ("role_user", "role_power"):
        splunkd.configure("authorize", role, {"srchIndexesAllowed": "main"})
    assert PAST_THE_CHECKS in start(splunkd)
    assert [bool(splunkd.search("`ueba_index`", user=user)) for user in ("uma", "ana")] == [False, True]


def test_an_index_that_only_the_search_head_has_is_found_out(splunkd, monkeypatch):
    monkeypatch.setattr(installation, "PAUSE_SECONDS", 0)
    search = Search("1.1", "", "admin", splunkd.address, session_key("admin"), splunkd.now)
    installation.try_index(search)
    splunkd.indexers_lack = {"ueba"}
    with pytest.raises(UebaError, match="did not come back"):
        installation.try_index(search)


def test_health_has_room_beside_the_other_panels_of_an_analyst(splunkd):
    splunkd.running["ana"] = 4
    failed = splunkd.search('| uebahealth | where status="failed"', user="ana", latest="now")
    assert [row["check"] for row in failed] == ["Events"]
