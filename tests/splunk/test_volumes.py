from ueba.splunk.volumes import USERS, activities


def silent(days):
    return [activity.kind for activity in activities(dict(enumerate(days))) if activity.is_silent]


WORKDAY = {USERS: 100, "logon": 100, "email_sent": 80, "malware": 0}
WEEKEND = {USERS: 5, "logon": 5}


def test_a_source_that_stops_is_silent():
    assert silent([WORKDAY] * 5 + [{USERS: 100, "logon": 100}] * 2) == ["email_sent"]


def test_a_weekend_and_a_rare_activity_are_not():
    assert silent([{**WORKDAY, "malware": 30}] + [WORKDAY] * 4 + [WEEKEND] * 2) == []
