"""The REST endpoints that the app calls. Any other gives 404."""

import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.splunk.double.syntax import SearchFailedError

NAMESPACE = "/servicesNS/nobody/ueba/"
KV_PATH = "storage/collections/data/"


class StatusError(Exception):
    """Answers with another status than 200."""

    def __init__(self, status, text=None):
        self.reply = status, json.dumps({"messages": [{"type": "FATAL", "text": text}]}).encode() if text else b""


def respond(splunkd, user, method, target, body):
    parts = urlsplit(target)
    path, query = parts.path.removeprefix(NAMESPACE), dict(parse_qsl(parts.query))
    try:
        if path.startswith(KV_PATH):
            rest = path.removeprefix(KV_PATH)
            _check(splunkd.allows(user, "read" if method == "GET" else "write", "collections", rest.split("/")[0]))
            return splunkd.kv.handle(method, rest, query, body)
        form = {**query, **dict(parse_qsl(body.decode()))}
        for (verb, pattern), endpoint in ENDPOINTS.items():
            if verb == method and (match := re.fullmatch(pattern, path)) and form.pop("output_mode") == "json":
                return 200, json.dumps(endpoint(splunkd, user, form, *map(unquote, match.groups()))).encode()
    except StatusError as error:
        return error.reply
    return 404, b""


def _check(is_allowed):
    if not is_allowed:
        raise StatusError(403)


def _entries(contents):
    return {"entry": [{"name": name, "content": content} for name, content in contents.items()]}


def current_context(splunkd, user, _form):
    return _entries({"context": {"username": user, "capabilities": splunkd.capabilities(user)}})


def collections(splunkd, user, _form):
    """Only those that the caller may read."""
    return _entries({name: {} for name in splunkd.kv.collections if splunkd.allows(user, "read", "collections", name)})


def passwords(splunkd, user, _form):
    """Many sites give list_storage_passwords to users of other apps, so only the object's own rights count here."""
    _check(splunkd.allows(user, "read", "passwords", ""))
    return _entries(
        {
            f"ueba:{name}:": {"realm": "ueba", "username": name, "clear_password": secret}
            for name, secret in splunkd.secrets.items()
        }
    )


def macro(splunkd, _user, _form, name):
    return _entries({name: splunkd.conf("macros")[name]})


def edit_macro(splunkd, user, form, name):
    _check(splunkd.allows(user, "write", "macros", name))
    splunkd.configure("macros", name, form)
    return macro(splunkd, user, form, name)


def roles(splunkd, _user, _form):
    def content(role):
        imported = splunkd.inherited(role) - {role}
        indexes = {
            prefix + setting: splunkd.listed(holders, setting)
            for setting in ("srchIndexesAllowed", "srchIndexesDisallowed")
            for prefix, holders in (("", [role]), ("imported_", imported))
        }
        own, inherited = splunkd.capabilities_of([role]), splunkd.capabilities_of(imported)
        return {**indexes, "capabilities": own, "imported_capabilities": inherited}

    names = [stanza.removeprefix("role_") for stanza in splunkd.conf("authorize") if stanza.startswith("role_")]
    return _entries({name: content(name) for name in names})


def peers(splunkd, user, _form):
    _check("admin" in splunkd.roles(user))
    return _entries({"indexer2:8089": {"status": "Down" if splunkd.indexer_is_down else "Up", "disabled": False}})


def saved_searches(splunkd, user, form):
    names = [name for name in splunkd.conf("savedsearches") if splunkd.allows(user, "read", "savedsearches", name)]
    return {"entry": [saved_search(splunkd, user, form, name)["entry"][0] for name in names]}


def saved_search(splunkd, user, _form, name):
    if not splunkd.allows(user, "read", "savedsearches", name):
        raise StatusError(404)
    saved = splunkd.conf("savedsearches")[name]
    return _entries(
        {name: {**saved, "is_scheduled": saved.get("enableSched") == "1", "actions": ",".join(actions(saved))}}
    )


def actions(saved):
    return [key.split(".")[1] for key, value in saved.items() if re.fullmatch(r"action\.\w+", key) and value == "1"]


def edit_saved_search(splunkd, user, form, name):
    _check(splunkd.allows(user, "write", "savedsearches", name))
    if "search" not in form:
        raise StatusError(400, "The following required arguments are missing: search.")
    splunkd.configure("savedsearches", name, {"enableSched": form.pop("is_scheduled"), **form})
    return saved_search(splunkd, user, form, name)


def _outcome(run):
    try:
        return {"results": run(), "messages": []}
    except SearchFailedError as error:
        return {"results": [], "messages": [{"type": "FATAL", "text": str(error)}]}


def dispatch(splunkd, user, form, name):
    saved_search(splunkd, user, form, name)
    if splunkd.is_busy:
        raise StatusError(503, "The maximum number of concurrent searches has been reached.")
    outcome, sid = _outcome(lambda: splunkd.run_saved(name, user)), splunkd.new_sid()
    splunkd.jobs[sid] = {"isDone": True, "messages": outcome["messages"], "unparsed": len(splunkd.jobs) == 1}
    return {"sid": sid}


def job(splunkd, _user, _form, sid):
    """One job of each server is slow to be parsed, and has no entry when it is first asked for."""
    if splunkd.jobs[sid].pop("unparsed", False):
        raise StatusError(204)
    return _entries({sid: splunkd.jobs[sid]})


def oneshot(splunkd, user, form):
    if splunkd.running[user] >= max(map(int, splunkd.listed(splunkd.roles(user), "srchJobsQuota"))):
        raise StatusError(503, "The maximum number of concurrent historical searches for this user has been reached.")
    assert form["exec_mode"] == "oneshot"
    assert form["search"].startswith(("search ", "|"))
    return _outcome(lambda: splunkd.search(form["search"], form["earliest_time"], form["latest_time"], user))


ENDPOINTS = {
    ("GET", "storage/collections/config"): collections,
    ("GET", "authentication/current-context"): current_context,
    ("GET", "authorization/roles"): roles,
    ("GET", "search/distributed/peers"): peers,
    ("GET", "saved/searches"): saved_searches,
    ("GET", "storage/passwords"): passwords,
    ("GET", "configs/conf-macros/([^/]+)"): macro,
    ("POST", "configs/conf-macros/([^/]+)"): edit_macro,
    ("GET", "saved/searches/([^/]+)"): saved_search,
    ("POST", "saved/searches/([^/]+)"): edit_saved_search,
    ("POST", "saved/searches/([^/]+)/dispatch"): dispatch,
    ("GET", "search/jobs/([^/]+)"): job,
    ("POST", "search/jobs"): oneshot,
}
