"""The views on a laptop's screen. Models is left out, since its heat map is meant to scroll."""

import pytest

from tests.dashboards.site import VICTIM, case_of
from tests.dashboards.views import VIEWS


@pytest.mark.slow
@pytest.mark.parametrize("view", [name for name in VIEWS if name != "ueba_models"])
def test_no_table_cuts_its_text(view, splunkd, studio_of):
    def search(*arguments):
        return [{**row, "Peak": "2250"} if "Peak" in row else row for row in splunkd.search(*arguments)]

    splunkd.search(f'| uebawatch action=add user={VICTIM} reason="Their password was guessed"')
    (alert,) = splunkd.search(f"`ueba_alerts(live)` | search user={VICTIM}")
    studio = studio_of(search)
    studio.open(view, alert=alert["ueba_id"], case=case_of(splunkd, VICTIM))
    assert studio.page.locator("td").count() and studio.cut() == []
    studio.close()
