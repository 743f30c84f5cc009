"""Models, feedback, settings, health and alert actions, through the splunkd double and its KV store."""

import copy
import json

import pytest

from tests.notify.doubles import ROUTING_KEY, PagerDutyDouble, SlackDouble, WebhookDouble
from tests.splunk.double.scheduler import WEB_ROOT, Scheduler
from tests.splunk.double.splunkd import Splunkd
from tests.splunk.double.syntax import SearchFailedError
from ueba.explain.spl import quote
from ueba.options import DAY

HOSTILE = ['a" | delete', "<!channel>", "<script>", "=1+1", "`ueba_index`", "x,ueba_alert=0", "$user$ {0}\\"]
STORE = "| uebascore model={0} | uebaexplain model={0} | uebapack | collect `ueba_index` source=ueba:{1} addtime=false"


@pytest.fixture(scope="module")
def installed(trained):
    """A Splunk with the models m and demo, and for each hostile name a live and a demo alert."""
    with Splunkd(now=int(trained.anomaly["_time"]) + DAY) as splunkd:
        splunkd.indexes.add("history", trained.history)
        splunkd.indexes.add("odd", [{**trained.anomaly, "user": user, "number": n} for n, user in enumerate(HOSTILE)])
        for model, data in (("m", "live"), ("demo", "demo")):
            splunkd.search(f"index=history | uebatrain model={model} detectors=profile", user="max")
            for number in range(len(HOSTILE)):  # One at a time, or they would be one case.
                splunkd.search(f"index=odd number={number} {STORE.format(model, data)}", sid=f"scheduler__{number}")
        yield splunkd


@pytest.fixture
def splunkd(installed):
    collections, local = copy.deepcopy(installed.kv.collections), copy.deepcopy(installed.local)
    yield installed
    installed.kv.collections, installed.kv.down, installed.local = collections, False, local


@pytest.fixture
def alert_id(splunkd):
    return splunkd.search("`ueba_alerts(live)`")[0]["ueba_id"]


@pytest.mark.parametrize(
    ("user", "spl"),
    [
        ("uma", "index=history | uebatrain model=m"),
        ("uma", "`ueba_alerts(live)` | uebafeedback id=x verdict=true_positive"),
        ("uma", "| uebafeedback action=declare name=x responders=uma start=1767603600 end=1867603600"),
        ("uma", "index=odd | uebascore model=m"),
        ("ana", "index=history | uebatrain model=m"),
        ("ana", "index=odd | uebascore model=m checkpoint=mine"),
        ("ana", "| uebamodels action=delete model=m"),
        ("ana", "| uebamodels action=export model=m"),
        ("ana", "`ueba_alerts(live)` | uebarules action=add signal=num_f_logins up_to=9 group=everyone reason=x"),
        ("ana", "index=history | uebafeatures signals=mine.toml"),
        ("ana", "| uebasite domains=elsewhere"),
        ("ana", "| uebasetup action=stop"),
        ("max", '| uebasetup sources="index=odd"'),
    ],
)
def test_a_caller_without_the_right_is_refused_and_nothing_moves(splunkd, user, spl):
    before = copy.deepcopy((splunkd.kv.collections, splunkd.local))
    with pytest.raises(SearchFailedError, match=r"(lacks the capability|403).*; ask an? (Splunk )?admin"):
        splunkd.search(spl, user=user)
    assert (splunkd.kv.collections, splunkd.local) == before


def test_posing_as_the_scheduler_moves_nothing(splunkd):
    for spl in ("index=odd | uebascore model=m checkpoint=scheduled", "index=odd | uebadone job=windows"):
        with pytest.raises(SearchFailedError, match="lacks the capability"):
            splunkd.search(spl, user="ana", sid="scheduler__ana")


def test_a_kv_store_that_is_down_fails_the_search_and_shows_in_health(splunkd):
    splunkd.kv.down = True
    with pytest.raises(SearchFailedError, match=r"KV store.*503"):
        splunkd.search("index=odd | uebascore model=m")
    failed = splunkd.search('| uebahealth | where status="failed" AND area="store"')
    assert ["kvstore-status" in row["remedy"] for row in failed] == [True]


def test_a_verdict_records_its_caller_and_a_reload_writes_nothing(splunkd, alert_id):
    give = f'`ueba_alerts(live)` | uebafeedback id={alert_id} verdict=fp_known_exception notes="a=b | c"'
    splunkd.search(f"{give} once=click", user="ana")
    written = copy.deepcopy(splunkd.kv.collections)
    splunkd.search(give, user="max")
    assert splunkd.kv.collections == written
    (verdict,) = splunkd.search("| uebafeedback action=list")
    assert (verdict["who"], verdict["notes"]) == ("ana", "a=b | c")
    assert [row["ueba_id"] for row in splunkd.search("index=odd | uebascore model=m | where ueba_score<0.7")] == [
        alert_id
    ]

    splunkd.search(f"| uebafeedback action=undo id={alert_id}", user="max")
    splunkd.search(f"{give} once=click", user="ana")
    assert splunkd.search("| uebafeedback action=list") == []


@pytest.mark.parametrize("rows", ["`ueba_alerts(live)`", "`ueba_alerts(live)` | search user=nobody"])
def test_a_verdict_on_an_alert_that_the_search_did_not_find_fails(splunkd, rows):
    with pytest.raises(SearchFailedError, match=r"No row has the ueba_id 'u0'.*time range"):
        splunkd.search(f"{rows} | uebafeedback id=u0 verdict=true_positive", user="ana")


def test_a_verdict_on_the_demo_leaves_real_models_alone(splunkd, alert_id):
    splunkd.search(f"`ueba_alerts(demo)` | uebafeedback id={alert_id} verdict=fp_known_exception", user="ana")
    quiet = [
        len(splunkd.search(f"index=odd | uebascore model={model} | where ueba_score<0.7")) for model in ("m", "demo")
    ]
    assert quiet == [0, 1]


def test_a_rule_is_previewed_saved_listed_and_removed(splunkd):
    rule = '`ueba_alerts(live)` | uebarules signal=num_f_logins up_to=9999 user="=1+1" reason="Load test"'
    removed = splunkd.search(rule, user="ana")
    assert splunkd.search("| uebarules action=list") == []
    assert splunkd.search(f"{rule} action=add", user="max") == removed
    (saved,) = splunkd.search("| uebarules action=list", user="ana")
    assert (saved["accepts"], saved["people"], saved["owner"]) == ("num_f_logins up to 9999", "=1+1", "max")
    splunkd.search(f"| uebarules action=remove id={saved['id']}", user="max")
    assert splunkd.search("| uebarules action=list") == []


def test_the_site_s_signals_and_zones_reach_features(splunkd, tmp_path):
    (tmp_path / "own.toml").write_text('[new_printer]\noperator = "first_seen"\nfield = "printer"')
    splunkd.search(f"| uebasite signals={quote(str(tmp_path))} tz=Asia/Tokyo source_tz=Asia/Tokyo")
    event = '| makeresults | eval _time="2026-03-02 09:00", user="ana", activity="print", printer="lobby"'
    (row,) = splunkd.search(f"{event} | uebafeatures", user="ana")
    assert (row["print_printer"], row["_time"], row["print_hours"]) == ("lobby=1", "1772377200", "00=1")
    assert splunkd.search(f"{event} | uebafeatures source_tz=UTC")[0]["print_hours"] == "09=1"


def test_a_verdict_resolves_the_page_of_its_case(splunkd, alert_id):
    with PagerDutyDouble() as pager:
        splunkd.secrets = {"pagerduty": ROUTING_KEY}
        settings = {"action.ueba_pagerduty.param.url": pager.url}
        (alert,) = splunkd.search(f"`ueba_alerts(live)` | search ueba_id={alert_id}")
        Scheduler(splunkd).run_action("ueba_pagerduty", [alert], settings)
        assert pager.open == {alert["ueba_case"]}
        splunkd.search(f"`ueba_alerts(live)` | uebafeedback id={alert_id} verdict=benign", user="ana")
        Scheduler(splunkd).run_action("ueba_pagerduty", [alert], settings)
        assert pager.open == set()


def test_an_incident_is_declared_listed_and_undone(splunkd):
    declare = '| uebafeedback action=declare name="Outage 7" responders="Ana,bo" start=2026-02-04T09:00 end='
    with pytest.raises(SearchFailedError, match="end cannot be 'soon'"):
        splunkd.search(declare + "soon", user="ana")
    splunkd.search(declare + "1770300000", user="ana")
    (incident,) = splunkd.search("| uebafeedback action=incidents")
    assert (incident["responders"], float(incident["start"]), incident["who"]) == ("ana, bo", 1770195600, "ana")
    splunkd.search(f"| uebafeedback action=undo id={incident['id']}", user="ana")
    assert splunkd.search("| uebafeedback action=incidents") == []


def test_a_model_is_exported_imported_rolled_back_and_deleted(splunkd, tmp_path, monkeypatch):
    def in_use():
        (row,) = splunkd.search("| uebamodels model=m | where current=1", user="ana")
        return row

    monkeypatch.setenv("SPLUNK_HOME", str(tmp_path))
    splunkd.search("| uebamodels action=export model=m", user="max")
    splunkd.search(f"| uebamodels action=import model=m id={in_use()['id']}", user="max")
    assert {"item": "model", "value": "m:2"} in splunkd.search("| uebamodels action=inspect model=m", user="ana")

    archive = tmp_path / "var" / "run" / "ueba" / "m.zip"
    archive.write_bytes(archive.read_bytes()[:1000])
    with pytest.raises(SearchFailedError, match=r"m\.zip is refused"):
        splunkd.search(f"| uebamodels action=import model=m id={in_use()['id']}")

    roll_back = f"| uebamodels action=rollback model=m id={in_use()['id']}"
    splunkd.search(roll_back, user="max")
    with pytest.raises(SearchFailedError, match="to go ahead, add id="):
        splunkd.search(roll_back, user="max")
    assert in_use()["version"] == "1"
    splunkd.search(f"| uebamodels action=delete model=m id={in_use()['id']}", user="max")
    assert {row["model"] for row in splunkd.search("| uebamodels")} == {"demo"}


def test_the_site_s_people_shape_features_and_a_bad_table_replaces_nothing(splunkd):
    features = '| makeresults | eval user="CORP\\\\A.Lee", activity="logon" | uebafeatures | table user group'
    people = '| makeresults | eval user="ana", aliases="a.lee", group="sales" | table user aliases group'
    splunkd.search(f"{people} | uebasite table=people domains=CORP", user="max")
    for bad, cause in (('| makeresults | eval colour="red" | table colour', "no .*user"), ("index=main", "no rows")):
        with pytest.raises(SearchFailedError, match=cause):
            splunkd.search(f"{bad} | uebasite table=people")
    assert splunkd.search(features, user="ana") == [{"user": "ana", "group": "sales"}]
    splunkd.search("| uebasite clear=people")
    assert splunkd.search(features) == [{"user": "a.lee"}]


def test_domains_are_learned_once(splunkd):
    learn = '| makeresults | eval user="{}\\\\ana", activity="logon" | uebasite learn=domains | search setting=domains'
    assert [splunkd.search(learn.format(domain))[0]["value"] for domain in ("CORP", "LAB")] == ["corp", "corp"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('sources="index=main | delete"', "no pipe"),
        ('sources="(a=b"', "no pipe"),
        (r'sources="a=\"b"', "no pipe"),
        ("index=absent action=start", "No indexer has"),
        ("action=start readers=user,power", "no events; say where"),
    ],
)
def test_set_up_that_cannot_work_schedules_nothing(splunkd, options, cause):
    with pytest.raises(SearchFailedError, match=cause):
        splunkd.search(f"| uebasetup {options}", latest="now")
    assert "savedsearches" not in splunkd.local


def test_splunkd_s_own_cause_of_a_refusal_is_passed_on(splunkd, monkeypatch):
    monkeypatch.setattr(splunkd, "is_busy", True)
    with pytest.raises(
        SearchFailedError, match=r"503 .*\(The maximum number of concurrent searches has been reached\)"
    ):
        splunkd.search("| uebasetup action=demo", latest="now")


def test_hostile_names_stay_text_in_the_index_and_in_drill_downs(splunkd):
    alerts = splunkd.search("`ueba_alerts(live)`")
    assert sorted(alert["user"] for alert in alerts) == sorted(HOSTILE)
    splunkd.configure("macros", "ueba_sources", {"definition": "index=odd"})
    for alert in alerts:
        assert splunkd.search(f"`ueba_score_revisions(live)` user={quote(alert['user'])} | `ueba_newest`") == [alert]
        assert [event["user"] for event in splunkd.search(alert["ueba_search"])] == [alert["user"]]


def test_alerts_wait_through_an_outage_and_arrive_once_with_no_secret_in_a_log(splunkd):
    scheduler = Scheduler(splunkd)
    with PagerDutyDouble() as pager, WebhookDouble() as hook:
        splunkd.secrets = {"pagerduty": ROUTING_KEY, "soar": "token-of-the-soar"}
        pager_settings = {"action.ueba_pagerduty": "1", "action.ueba_pagerduty.param.url": pager.url}
        hook_settings = {"action.ueba_webhook.param.url": hook.url, "action.ueba_webhook.param.secret": "soar"}
        splunkd.configure(
            "savedsearches", "UEBA - Notify", {**pager_settings, **hook_settings, "action.ueba_webhook": "1"}
        )
        pager.fail_next(429, headers={"Retry-After": "60"})
        scheduler.run("UEBA - Notify")
        assert [code for code, _ in scheduler.log] == [2, 0]
        assert "429" in splunkd.search('| uebahealth | search check="Undelivered alerts"')[0]["remedy"]

        scheduler.run_action("ueba_pagerduty", [], pager_settings)
        assert len(pager.received) == len(HOSTILE)
        scheduler.run("UEBA - Notify")
    assert len(pager.received) == len(HOSTILE)
    assert sorted(message["user"] for message in hook.received) == sorted(HOSTILE)
    assert hook.headers[0]["Authorization"] == "Bearer token-of-the-soar"
    assert hook.received[0]["link"] == f"{WEB_ROOT}/app/ueba/ueba_triage?form.alert={hook.received[0]['id']}"
    assert not any(secret in str(scheduler.log) for secret in splunkd.secrets.values())


@pytest.mark.parametrize("change", ['user="the.ceo"', 'ueba_id="u1", ueba_case="c1"', "ueba_score=1"])
def test_a_row_that_was_written_by_hand_reaches_no_action_and_hides_no_alert(splunkd, monkeypatch, change):
    monkeypatch.setitem(splunkd.indexes.events, "ueba", list(splunkd.indexes.events["ueba"]))
    copy = f"`ueba_alerts(live)` | head 1 | fields - _raw ueba_written | eval {change} | uebapack"
    splunkd.search(f"{copy} | collect `ueba_index` source=ueba:live addtime=false", user="uma")
    for name in ("UEBA - Notify", "UEBA - Risk events"):
        assert sorted(row["user"] for row in splunkd.run_saved(name)) == sorted(HOSTILE)
    with WebhookDouble() as hook:
        newest = splunkd.search("`ueba_alert_revisions(live)` | sort 1 -ueba_written")
        code, log = Scheduler(splunkd).run_action("ueba_webhook", newest, {"action.ueba_webhook.param.url": hook.url})
    assert (hook.received, code, "no scheduled search scored" in log) == ([], 2, True)


def test_slack_gets_a_name_as_text_and_nothing_of_the_demo(splunkd):
    def post(spl):
        return Scheduler(splunkd).run_action("ueba_slack", splunkd.search(spl), {})

    splunkd.secrets = {}
    code, log = post("`ueba_alerts(live)`")
    assert (code, "Secrets page" in log) == (2, True)
    with SlackDouble() as slack:
        splunkd.secrets = {"slack": slack.url}
        post("`ueba_alerts(demo)`")
        post('`ueba_alerts(live)` | search user="<!channel>"')
    (message,) = slack.received
    assert "&lt;!channel&gt;" in message["text"]
    assert "<!channel>" not in json.dumps(message)
