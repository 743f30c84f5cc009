"""Runs the saved searches when their cron schedules say so, and then their actions."""

import gzip
import json
import tempfile
from datetime import datetime, timezone
from pathlib import Path

from tests.splunk.double.process import Script, write_rows
from tests.splunk.double.rest import actions
from tests.splunk.double.splunkd import SYSTEM_USER, session_key
from tests.splunk.double.syntax import SearchFailedError, words
from tests.splunk.double.terms import span_seconds

WEB_ROOT = "https://splunk.example:8000"


class Scheduler:
    """Keeps the searches' `failures`, their actions' `log`, and the rows given to the `risk` action."""

    def __init__(self, splunkd):
        self.splunkd = splunkd
        self.failures, self.log, self.risk = [], [], []
        self._throttled_until = {}

    def run_until(self, end, skips=lambda _name, _time: False):
        splunkd = self.splunkd
        scheduled = {
            name: saved for name, saved in splunkd.conf("savedsearches").items() if saved.get("enableSched") == "1"
        }
        for minute in range(int(splunkd.now) // 60 * 60 + 60, int(end) + 1, 60):
            splunkd.now = minute
            for name, saved in scheduled.items():
                if is_due(saved["cron_schedule"], minute + splunkd.utc_offset) and not skips(name, minute):
                    self.run(name)

    def run(self, name, due=None):
        try:
            rows = self.splunkd.run_saved(name, scheduled=True, now=due)
        except SearchFailedError as error:
            self.failures.append((name, str(error)))
            return
        saved = self.splunkd.conf("savedsearches")[name]
        if saved.get("alert.suppress") == "1":
            rows = [row for row in rows if self._passes_throttle(name, saved, row)]
        for action in actions(saved) if _triggers(saved, len(rows)) else ():
            if action == "risk":
                self.risk += rows
            else:
                self.log.append(self.run_action(action, rows, saved, name))

    def run_action(self, action, rows, saved, name="An alert", user=SYSTEM_USER):
        """Returns the exit code and standard error."""
        splunkd, sid = self.splunkd, f"scheduler__{self.splunkd.new_sid()}"
        settings = {**splunkd.conf("alert_actions")[action], **_without_prefix(saved, f"action.{action}.")}
        assert (settings["is_custom"], settings["payload_format"]) == ("1", "json")
        with tempfile.TemporaryDirectory() as dispatch:
            results = Path(dispatch, "results.csv.gz")
            if rows:
                results.write_bytes(gzip.compress(write_rows(rows, list({key: 0 for row in rows for key in row}))))
            payload = {
                "sid": sid,
                "search_name": name,
                "app": "ueba",
                "owner": user,
                "result": rows[0] if rows else {},
                "server_uri": splunkd.address,
                "session_key": session_key(user),
                "results_link": f"{WEB_ROOT}/app/ueba/@go?sid={sid}",
                "results_file": str(results),
                "configuration": _without_prefix(settings, "param."),
            }
            script = Script(action, "--execute", root=splunkd.root, env=splunkd.environment())
            script.process.stdin.write(json.dumps(payload).encode())
            return script.end()

    def _passes_throttle(self, name, saved, row):
        assert saved["alert.digest_mode"] == "0", "throttling by field needs one alert per result"
        key = (name, *(row[field] for field in words(saved["alert.suppress.fields"])))
        if self._throttled_until.get(key, 0) > self.splunkd.now:
            return False
        self._throttled_until[key] = self.splunkd.now + span_seconds(saved["alert.suppress.period"])
        return True


def _triggers(saved, rows):
    if saved.get("counttype", "always") == "always":
        return True
    return {"greater than": rows > int(saved["quantity"]), "less than": rows < int(saved["quantity"])}[
        saved["relation"]
    ]


def is_due(cron, local_seconds):
    moment = datetime.fromtimestamp(local_seconds, timezone.utc)
    values = (moment.minute, moment.hour, moment.day, moment.month, moment.isoweekday() % 7)
    return all(_allows(field, value) for field, value in zip(cron.split(), values))


def _allows(field, value):
    bounds, _, step = field.partition("/")
    low, _, high = bounds.replace("*", "0-59").partition("-")
    return value in range(int(low), int(high or low) + 1, int(step or 1))


def _without_prefix(settings, prefix):
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}
