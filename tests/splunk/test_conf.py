"""The app's configuration, against Splunk's specifications and against itself."""

import re
from xml.etree import ElementTree

import pytest

import ueba
from tests.splunk.double.conf import APP_ROOT, read_conf, shipped
from tests.splunk.double.indexes import stash_event
from tests.splunk.double.process import run_command
from tests.splunk.double.spl import COMMANDS as NATIVE_COMMANDS
from tests.splunk.double.syntax import expand_macros, replace_subsearches, split_outside, wildcard, words
from ueba.baselines.batch import OPEN_DAYS
from ueba.options import parse_options
from ueba.splunk import health, schedule, search, setup
from ueba.splunk.catalogue import ALERT_ACTIONS, COMMANDS
from ueba.splunk.generate import generated_files
from ueba.splunk.reduced import SUMMED

# From each file's .conf.spec, less what Splunk Cloud forbids or a chunked command ignores.
PYTHON_KEYS = "python.version python.required"
SPECIFIED = {
    "alert_actions": f"is_custom label description icon_path payload_format maxtime maxresults ttl {PYTHON_KEYS}",
    "app": "name version build is_configured id check_for_updates author description is_visible label supported_themes",
    "authorize": "importRoles srchIndexesAllowed srchIndexesDefault srchJobsQuota srchDiskQuota",
    "collections": "replicate enforceTypes field.* accelerated_fields.*",
    "commands": f"filename chunked is_risky maxwait maxchunksize run_in_preview command.arg.* {PYTHON_KEYS}",
    "indexes": "homePath coldPath thawedPath frozenTimePeriodInSecs disabled datatype repFactor",
    "macros": "args definition description errormsg iseval validation",
    "props": "KV_MODE REPORT-* EXTRACT-* FIELDALIAS-* EVAL-*",
    "savedsearches": "search description disabled enableSched cron_schedule schedule_window realtime_schedule"
    " dispatch.earliest_time dispatch.latest_time dispatch.ttl counttype relation quantity alert.digest_mode"
    " dispatchAs dispatch.allow_partial_results"
    " alert.severity alert.track alert.suppress alert.suppress.fields alert.suppress.period"
    # Enterprise Security's
    " action.risk action.risk.param._risk action.risk.param._risk_message action.correlationsearch.enabled"
    " action.correlationsearch.label action.correlationsearch.detection_type",
    "searchbnf": "syntax shortdesc description example* comment* usage related tags",
}
MACROS, SAVED = shipped("macros"), shipped("savedsearches")


def own_specification(name):
    path = APP_ROOT / "README" / f"{name}.conf.spec"
    return re.findall(r"^([\w.]+) =", path.read_text(), re.MULTILINE) if path.exists() else []


@pytest.mark.parametrize("name", [path.stem for path in (APP_ROOT / "default").glob("*.conf")])
def test_every_key_is_specified(name):
    capabilities = [stanza.partition("capability::")[2] for stanza in shipped(name)]
    allowed = [wildcard(key) for key in (*SPECIFIED[name].split(), *own_specification(name), *capabilities)]
    keys = {key for settings in shipped(name).values() for key in settings}
    assert [key for key in keys if not any(pattern.fullmatch(key) for pattern in allowed)] == []


def test_generated_files_are_current():
    files = generated_files()
    assert {path: (APP_ROOT / path).read_text(encoding="utf-8") for path in files} == files
    assert {f"bin/{path.name}" for path in (APP_ROOT / "bin").glob("*.py")} <= set(files)


def test_the_app_has_the_package_s_version():
    assert {shipped("app")[stanza]["version"] for stanza in ("id", "launcher")} == {ueba.__version__}


def stages(spl):
    """Each command of a search and its subsearches, as its name and arguments."""
    found = []
    outer = replace_subsearches(expand_macros(spl, MACROS), lambda inner: found.extend(stages(inner)) or "")
    return found + [[*stage.split(None, 1), ""][:2] for stage in split_outside(outer, "|")[1:]]


def call(macro):
    values = [{"data": "live"}.get(name, "windows") for name in words(MACROS[macro].get("args", ""))]
    return f"`{macro.partition('(')[0]}({', '.join(values)})`" if values else f"`{macro}`"


@pytest.mark.parametrize("macro", MACROS)
def test_every_macro_that_a_macro_calls_exists(macro):
    assert "`" not in expand_macros(call(macro), MACROS)


@pytest.mark.parametrize(
    "spl",
    [*(settings["search"] for settings in SAVED.values()), *(entry.load().EXAMPLE for entry in COMMANDS.values())],
)
def test_every_macro_command_and_option_exists(spl):
    for name, arguments in stages(spl):
        if name in COMMANDS:
            given = dict(re.findall(r'(\w+)="?((?<=")[^"]*|\S*)', arguments))
            parse_options(COMMANDS[name].load().OPTIONS, given)
        else:
            assert name in {*NATIVE_COMMANDS, "inputlookup"}


def test_every_field_that_a_search_reads_is_one_that_is_written(model):
    explained = run_command("uebaexplain", ["model=m"], [model.anomaly]).rows
    (packed,) = run_command("uebapack", rows=explained).rows
    written = {name.removesuffix("{}") for name in stash_event(packed["_raw"], "ueba:live", extracts_json=True)}
    text = " ".join(
        value
        for settings in SAVED.values()
        for value in (expand_macros(settings["search"], MACROS), settings.get("action.risk.param._risk_message", ""))
    )
    added_by_searches = {*re.findall(r"\b(ueba_\w+)=(?!1 )", text), *re.findall(r" as (ueba_\w+)", text), "ueba_stored"}
    assert set(re.findall(r"\bueba_\w+", text)) - written == added_by_searches


def test_what_the_code_names_is_shipped():
    first = [name for names, _ in setup.LEVELS for name in names]
    assert {*first, *setup.SCHEDULED, *setup.DEMO_SEARCHES, *(name for name, _ in health.JOBS.values())} <= set(SAVED)
    assert all("cron_schedule" in SAVED[name] for name in setup.SCHEDULED)
    assert {f"capability::{each.name}" for each in search.CAPABILITIES} <= set(shipped("authorize"))
    assert OPEN_DAYS["window"] == schedule.OPEN_DAYS
    assert all(f"sum({name}) as {name}" in MACROS["ueba_stats(1)"]["definition"] for name in SUMMED)
    assert f"+{schedule.CLOSING_SECONDS // 3600}*3600" in MACROS["ueba_closed"]["definition"]
    guarded = [
        stanza for stanza in read_conf(APP_ROOT / "metadata" / "default.meta") if stanza.startswith("collections/")
    ]
    assert {stanza.partition("/")[2] for stanza in guarded} <= set(shipped("collections"))


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_search_states_its_needs_and_waits_for_set_up(name):
    settings = SAVED[name]
    assert "Needs: " in settings["description"]
    assert "Known false positives: " in settings["description"] or not re.search("Score|Notify|Risk", name)
    assert settings.get("enableSched", "0") == "0"


def test_notify_is_listed_as_an_alert():
    """Splunk Web lists as a report what always triggers and is not tracked."""
    assert SAVED[setup.NOTIFY]["counttype"] != "always"


def test_no_search_gives_a_list_of_tags():
    assert [name for name, macro in MACROS.items() if re.search(r"\btag IN\b", macro["definition"])] == []


@pytest.mark.parametrize("name", ["commands", "alert_actions"])
def test_scripts_never_run_under_python_3_7(name):
    assert {settings["python.version"] for settings in shipped(name).values()} == {"python3.9"}


@pytest.mark.parametrize("action", ALERT_ACTIONS)
def test_an_action_s_form_has_each_of_its_parameters(action):
    settings = shipped("alert_actions")[action]
    form = ElementTree.parse(APP_ROOT / "default" / "data" / "ui" / "alerts" / f"{action}.html")
    parameters = {f"action.{action}.{key}" for key in settings if key.startswith("param.")}
    assert {field.get("name") for field in form.iter("input")} == parameters
    assert parameters <= set(own_specification("savedsearches"))
    assert (APP_ROOT / "appserver" / "static" / settings["icon_path"]).is_file()
