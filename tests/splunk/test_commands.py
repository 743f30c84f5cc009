"""The pipeline's commands as processes that speak the protocol, with no splunkd behind them."""

import gzip
import json
import os
import sys

import pytest

from tests.splunk.double.process import SEARCHINFO, Script, read_rows, run_command
from tests.splunk.double.syntax import SearchFailedError
from ueba.splunk.catalogue import COMMANDS
from ueba.store.locations import default_store

LOGON = {"_time": "1767603600", "user": "ana", "activity": "logon"}


def python_with(code):
    """Starts a script cold, after some code of the test's."""
    return [sys.executable, "-c", f"import os, runpy, sys\n{code}\nsys.argv.pop(0)\nrunpy.run_path(sys.argv[0])"]


def test_small_batches_give_one_row():
    logons = [{**LOGON, "_time": str(1767603600 - place), "dest": host} for place, host in enumerate("aabbcc")]
    (row,) = run_command("uebafeatures", chunks=[logons[:1], [], logons[1:3], logons[3:]]).rows
    assert (row["num_logins"], row["num_hosts"]) == ("6", "3")


def test_only_machines_at_work_is_an_error_for_an_analyst_and_none_for_the_scheduler():
    machine = {"_time": "1772445600", "EventCode": "4624", "TargetUserName": "WS1$"}
    with pytest.raises(SearchFailedError, match="a machine's or built in"):
        run_command("uebafeatures", [], [machine])
    assert run_command("uebafeatures", [], [machine], searchinfo={"sid": "scheduler__nobody__ueba__x"}).rows == []


def test_a_model_loads_once_per_process(model, tmp_path):
    log = tmp_path / "opened"
    audit = f"log = open({str(log)!r}, 'w', 1)\n"
    audit += "sys.addaudithook(lambda name, args: name == 'open' and print(args[0], file=log))"

    def files_read(chunks):
        run_command("uebascore", ["model=m"], chunks=chunks, python=python_with(audit))
        return [line for line in log.read_text().splitlines() if line.startswith(os.environ["UEBA_HOME"])]

    assert sorted(files_read([[row] for row in model.later])) == sorted(files_read([model.later])) != []


def test_every_row_and_field_comes_back_in_order_whatever_the_chunks(model):
    rows = [{**row, "note": [f"{place}$;$", 'a,"b"\nc']} for place, row in enumerate(model.later[::-1])]
    rows[0]["note"] = "single"
    whole = run_command("uebascore", ["model=m"], rows).rows
    assert [{name: scored[name] for name in row} for row, scored in zip(rows, whole)] == rows
    assert run_command("uebascore", ["model=m"], chunks=[rows[:1], [], rows[1:7], rows[7:], []]).rows == whole


@pytest.mark.parametrize("order", [1, -1])
def test_output_fields_do_not_vanish_behind_a_row_that_lacks_them(model, order):
    stranger, nameless = {**model.later[0], "user": "stranger"}, {**model.later[0], "user": None}
    scored = run_command("uebascore", ["model=m"], [nameless, stranger, model.anomaly][::order]).rows
    nameless, stranger, anomaly = run_command("uebaexplain", ["model=m"], scored).rows[::order]
    assert float(anomaly["ueba_score"]) >= 0.85
    assert "900" in anomaly["ueba_reason"]
    assert stranger["ueba_status"] == "group"
    assert nameless["ueba_status"].startswith("unscored")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_one_core_and_no_ctypes_or_sqlite_give_the_same_scores(model):
    limits = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    blocks = "sys.modules.update(dict.fromkeys(['ctypes', '_ctypes', 'sqlite3', 'sklearn', 'scipy', 'gensim']))"
    limited = run_command("uebaexplain", ["model=m"], model.later, python=python_with(f"{limits}\n{blocks}"))
    assert limited.rows == run_command("uebaexplain", ["model=m"], model.later).rows


def test_scoring_in_pieces_with_a_checkpoint_equals_scoring_at_once(model):
    cut = model.later.index(next(row for row in model.later if row["_time"] > model.anomaly["_time"]))
    pieces = [
        run_command("uebascore", ["model=m", "checkpoint=c"], part).rows
        for part in (model.later[:cut], model.later[cut:])
    ]
    assert pieces[0] + pieces[1] == run_command("uebascore", ["model=m"], model.later).rows


def test_only_the_scheduler_saves_the_scheduled_checkpoint_and_anyone_reads_it(model):
    arguments, scheduler = ["model=m", "checkpoint=scheduled"], {"sid": "scheduler__nobody__ueba__x"}
    tomorrow = [{**model.anomaly, "_time": str(int(model.anomaly["_time"]) + 86400)}]
    assert run_command("uebascore", arguments, tomorrow).rows[0]["ueba_alert"] == "1"
    run_command("uebascore", arguments, [model.anomaly], searchinfo=scheduler, preview=True)
    assert default_store().checkpoints("m") == []

    run_command("uebascore", arguments, [model.anomaly], searchinfo=scheduler)
    saved = default_store().checkpoint("m", "scheduled").id
    assert run_command("uebascore", arguments, tomorrow).rows[0]["ueba_alert"] == "0", "a repeat of the saved alert"
    assert default_store().checkpoint("m", "scheduled").id == saved


@pytest.mark.parametrize(
    ("name", "arguments", "start", "message"),
    [
        ("uebascore", [], {}, "option model is missing"),
        ("uebascore", ["model=nope"], {}, "no model nope"),
        ("uebascore", ["model=../x"], {}, "cannot be '../x'"),
        ("uebascore", ["model=m"], {}, "these lack span"),
        ("uebascore", ["model=m", "model=n"], {}, "given twice"),
        ("uebafeatures", ["{spam}=1"], {}, "no option '{spam}'"),
        ("uebafeatures", ["1d"], {}, "not an option"),
        ("uebafeatures", [], {"searchinfo": {"sid": "rt_1.1"}}, "real-time"),
        ("uebatrain", ["model=m"], {"preview": True}, "preview may not"),
        ("uebatrain", ["model=m"], {"searchinfo": {"search": "| uebademo | uebatrain"}}, "Simulated events"),
        ("uebapack", ["x=1"], {}, "takes none"),
    ],
)
def test_a_mistake_gets_one_sentence_with_its_remedy(model, name, arguments, start, message):
    with pytest.raises(SearchFailedError, match=r"^[^\n]+; [^\n]+\.$") as failure:
        run_command(name, arguments, [LOGON], **start)
    assert message in str(failure.value)
    assert [bundle.version for bundle in default_store().versions("m")] == [1]


@pytest.mark.parametrize("command", [["uebafeatures"], ["uebascore", "model=m"], ["uebaexplain", "model=m"]])
def test_an_empty_search_gets_a_warning_and_no_rows(model, command):
    result = run_command(command[0], command[1:], [])
    ((level, text),) = result.messages
    assert (result.rows, level, "widen its time range" in text) == ([], "WARN", True)


def test_training_on_nothing_fails():
    with pytest.raises(SearchFailedError, match="no rows to train on"):
        run_command("uebatrain", ["model=m"], [])


def test_bad_rows_are_counted_and_the_rest_go_on():
    script = Script("uebafeatures")
    script.exchange({"action": "getinfo", "preview": False, "searchinfo": {**SEARCHINFO, "args": []}})
    body = b"_time,user,activity\n1767603600,ana,logon\n{soon},bo,logon\n1767603600,\xff\xfe,logon\n"
    reply, answer = script.exchange({"action": "execute", "finished": True}, body)
    assert script.end() == (0, "")
    assert [row["user"] for row in read_rows(answer)] == ["ana"]
    assert [level for level, _ in reply["inspector"]["messages"]] == ["WARN", "WARN"]


def test_a_stray_print_goes_to_the_log():
    chatty = "sys.addaudithook(lambda name, args: name == 'import' and args[0] == 'numpy' and print('hello'))"
    script = Script("uebafeatures", python=python_with(chatty))
    script.exchange({"action": "getinfo", "preview": False, "searchinfo": {**SEARCHINFO, "args": []}})
    assert script.exchange({"action": "execute", "finished": True})[0]["finished"]
    assert script.end() == (0, "hello\n")


def test_a_generating_command_answers_in_pages():
    arguments = ["show=people", "people=25", "days=30"]
    paged = run_command("uebademo", arguments, searchinfo={"maxresultrows": 10}).rows
    assert len(paged) == 25
    assert paged == run_command("uebademo", arguments).rows


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_stays_on_the_search_head(name):
    assert COMMANDS[name].load().TYPE in ("events", "reporting")


def test_getinfo_loads_nothing_heavy_and_opens_no_connection(monkeypatch):
    monkeypatch.delenv("UEBA_HOME")
    blocks = "sys.modules.update(dict.fromkeys(['numpy', 'pyarrow', 'onnxruntime']))"
    imports = "from ueba.splunk.catalogue import COMMANDS\nfor entry in COMMANDS.values(): entry.load()"
    offline = "sys.addaudithook(lambda name, _: name == 'socket.connect' and os._exit(9))"
    script = Script("uebascore", python=python_with(f"{blocks}\n{imports}\n{offline}"))
    reply, _ = script.exchange(
        {"action": "getinfo", "preview": False, "searchinfo": {**SEARCHINFO, "args": ["model=m"]}}
    )
    assert (reply, script.end()) == ({"type": "events", "required_fields": ["*"]}, (0, ""))


def frames(path):
    with gzip.open(path) as stream:
        while header := stream.readline():
            metadata, body = (stream.read(int(size)) for size in header.split(b",")[1:])
            yield json.loads(metadata), body


def replay(path, name, arguments):
    """The recorded address is blanked, so that nothing can be asked of whatever listens there."""
    (getinfo, _), *chunks = frames(path)
    getinfo["searchinfo"].update(args=arguments, splunkd_uri="")
    script = Script(name)
    assert "error" not in script.exchange(getinfo)[0]
    replies = []
    for metadata, body in chunks:
        replies.append(script.exchange(metadata, body))
        if "error" in replies[-1][0]:
            break
    assert "Traceback" not in script.end()[1]
    return [row for _, body in chunks for row in read_rows(body)], replies


@pytest.fixture
def recordings(shared):
    return shared / "data" / "splunkd_recordings"


@pytest.mark.parametrize("name", ["multibyte_input.gz", "countmatches.input.gz"])
def test_text_from_a_real_splunkd_survives(recordings, name):
    sent, replies = replay(recordings / name, "uebapack", [])
    assert [reply["finished"] for reply, _ in replies] == [False] * (len(replies) - 1) + [True]
    packed = [json.loads(row["_raw"]) for _, body in replies for row in read_rows(body)]
    field = "text" if "text" in sent[0] else "teststring"
    assert [(row["ueba_time"], row.get(field)) for row in packed] == [(row["_time"], row.get(field)) for row in sent]


@pytest.mark.parametrize(
    ("name", "field"),
    [("sum.reduce.input.gz", "total"), pytest.param("sum.map.input.gz", "value1", marks=pytest.mark.slow)],
)
def test_a_real_splunkd_gets_its_rows_back_scored(recordings, name, field):
    history = [{field: str(number % 97)} for number in range(300)]
    run_command("uebatrain", ["model=t", f"fields={field}", "detectors=profile"], history)
    sent, replies = replay(recordings / name, "uebascore", ["model=t"])
    scored = read_rows(replies[-1][1])
    assert [{key: value for key, value in row.items() if not key.startswith("ueba_")} for row in scored] == sent
    assert all("ueba_score" in row for row in scored)


@pytest.mark.parametrize("name", ["multibyte_input.gz", "countmatches.input.gz"])
def test_a_real_splunkd_is_told_that_no_event_was_recognised(recordings, name):
    _, replies = replay(recordings / name, "uebafeatures", [])
    assert "the fields seen are" in replies[-1][0]["error"]
