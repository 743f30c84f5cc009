"""What an admin sets up in the Graylog double: index sets, streams, content packs, roles and tokens."""

import json
import re
from itertools import count

DEFAULT_STREAM, EVENTS_STREAM, FORBIDDEN_STREAM = "0" * 23 + "1", "0" * 23 + "2", "b" * 24
DEFAULT_SET = "d" * 24
EXACT, PRESENCE = 1, 5
INDEX_SET_KEYS = {
    *("title", "index_prefix", "shards", "replicas", "writable", "creation_date", "index_analyzer"),
    *("rotation_strategy_class", "rotation_strategy", "retention_strategy_class", "retention_strategy"),
    *("index_optimization_max_num_segments", "index_optimization_disabled", "field_type_refresh_interval"),
}
ENTITY_PATHS = {"system/inputs": "input", "events/definitions": "event_definition", "views": "dashboard"}


class ApiError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def only(body, known):
    if unknown := body.keys() - known:
        raise ApiError(400, f"Unable to map property {min(unknown)}.")


class System:
    """`entities` holds what packs have made, by id. Those whose titles are in `stuck` cannot be removed."""

    def __init__(self, version):
        self.version, self._serial = version, count(1)
        self.index_sets = [{"id": DEFAULT_SET, "index_prefix": "graylog", "default": True, "replicas": 1}]
        self.streams, self.entities, self.stuck = {}, {}, set()
        self.packs, self.installations, self.roles, self.inputs, self.running = {}, [], {}, [], set()
        self.users = {"ana": ("secret", ["Reader", "UEBA Analyst"]), "rex": ("secret", ["Reader"]), "svc": ("", [])}
        self.tokens = [{"name": "in use", "last_access": "2026-02-01T00:00:00.000Z", "expires_at": None}]

    def route(self, fields):
        """The stream that takes a message, and its index set."""
        for stream in self.streams.values():
            if not stream["disabled"] and all(_matches(rule, fields) for rule in stream["rules"]):
                return stream["id"], stream["index_set_id"]
        return DEFAULT_STREAM, DEFAULT_SET

    def permits(self, user, permission):
        return any(permission in self.roles[role]["permissions"] for role in self.users[user][1] if role in self.roles)

    def _new_id(self):
        return f"a{next(self._serial):023x}"

    def _unwrapped(self, body):
        if self.version < "7":
            return body
        only(body, {"entity", "share_request"})
        return body["entity"]

    def _add_index_set(self, body):
        only(body, INDEX_SET_KEYS | {"description"} | ({"use_legacy_rotation"} if self.version >= "6" else set()))
        if INDEX_SET_KEYS - body.keys() or any(body["index_prefix"] == s["index_prefix"] for s in self.index_sets):
            raise ApiError(400, "A property is missing, or the index prefix would conflict")
        self.index_sets.append({**body, "id": self._new_id(), "default": False})
        return self.index_sets[-1]

    def _add_stream(self, body):
        stream = self._unwrapped(body)
        only(
            stream,
            {"title", "description", "rules", "matching_type", "remove_matches_from_default_stream", "index_set_id"},
        )
        identity = self._new_id()
        self.streams[identity] = {"rules": [], **stream, "id": identity, "disabled": True}
        return {"stream_id": identity}

    def _upload(self, pack):
        if (pack["id"], str(pack["rev"])) in self.packs:
            raise ApiError(400, "Content pack with this revision already found!")
        self.packs[pack["id"], str(pack["rev"])] = pack

    def _install(self, body, pack_id, revision):
        only(self._unwrapped(body), {"parameters", "comment"})
        pack, made = self.packs[pack_id, revision], []
        for stream in re.findall(r'"streams": \["([^"]+)"', json.dumps(pack)):
            if stream not in {EVENTS_STREAM, *(entity["id"] for entity in pack["entities"])}:
                raise ApiError(500, "Missing Stream for widget entity")
        for entity in pack["entities"]:
            kind, data, identity = entity["type"]["name"], entity["data"], self._new_id()
            title = data["title"]["@value"]
            made.append({"id": identity, "type": entity["type"], "title": title})
            self.entities[identity] = {"kind": kind, "title": title, "data": data}
            if kind == "input":
                attributes = {name: value["@value"] for name, value in data["configuration"].items()}
                self.inputs.append(
                    {"id": identity, "title": title, "type": data["type"]["@value"], "attributes": attributes}
                )
            if kind == "stream":
                rules = [{"type": PRESENCE, "field": rule["field"]["@value"]} for rule in data["stream_rules"]]
                placed = {"index_set_id": DEFAULT_SET, "disabled": self.version >= "7"}
                self.streams[identity] = {"id": identity, "title": title, "rules": rules, **placed}
        self.installations.append({"_id": self._new_id(), "entities": made})
        return self.installations[-1]

    def _uninstall(self, _body, identity):
        """Succeeds, and forgets the installation, whatever it could not remove."""
        installation = {each["_id"]: each for each in self.installations}[identity]
        self.installations.remove(installation)
        failed = [entity for entity in installation["entities"] if entity["title"] in self.stuck]
        for entity in installation["entities"]:
            if entity not in failed and entity["id"] in self.entities:
                self._remove(entity["id"])
        return {"content_pack": {}, "uninstalled": {"failed_entities": failed, "skipped_entities": []}}

    def _remove(self, identity):
        del self.entities[identity]
        self.streams.pop(identity, None)
        self.running.discard(identity)
        self.inputs = [each for each in self.inputs if each["id"] != identity]

    def _delete_pack(self, _body):
        if self.installations:
            raise ApiError(400, "Content pack has installations")
        self.packs.clear()

    def _entity(self, _body, path, identity):
        return {ENTITY_PATHS[path]: self.entities[identity]}[self.entities[identity]["kind"]]


def _matches(rule, fields):
    return rule["field"] in fields and (rule["type"] == PRESENCE or fields[rule["field"]] == rule["value"])


_PACKS, _ENTITY = "/api/system/content_packs", rf"/api/({'|'.join(ENTITY_PATHS)})/(a\w+)"
ROUTES = {
    "GET /api/system": lambda self, _: {"version": f"{self.version}+0abc123"},
    "GET /api/system/sessions": lambda self, _: {"is_valid": True, "username": "svc"},
    "GET /api/users/id-of-svc/tokens": lambda self, _: {"tokens": self.tokens},
    "GET /api/users/([^/]+)": lambda self, _, name: {
        "id": f"id-of-{name}",
        "username": name,
        "roles": self.users[name][1],
    },
    "GET /api/roles/([^/]+)": lambda self, _, name: self.roles[name],
    "POST /api/roles": lambda self, role: self.roles.setdefault(role["name"], role),
    "PUT /api/roles/([^/]+)": lambda self, role, name: self.roles[name].update(role),
    "GET /api/system/indices/index_sets": lambda self, _: {"index_sets": self.index_sets},
    "POST /api/system/indices/index_sets": System._add_index_set,
    "GET /api/streams": lambda self, _: {"streams": list(self.streams.values())},
    "POST /api/streams": System._add_stream,
    r"PUT /api/streams/(\w+)": lambda self, body, key: self.streams[key].update(body),
    r"POST /api/streams/(\w+)/rules": lambda self, rule, key: self.streams[key]["rules"].append(rule),
    r"POST /api/streams/(\w+)/resume": lambda self, _, key: self.streams[key].update(disabled=False),
    "GET /api/system/inputs": lambda self, _: {"inputs": self.inputs},
    r"GET /api/system/inputstates/(\w+)": lambda self, _, key: {"state": "RUNNING" * (key in self.running)},
    r"PUT /api/system/inputstates/(\w+)": lambda self, _, key: self.running.add(key),
    f"GET {_ENTITY}": System._entity,
    f"DELETE {_ENTITY}": lambda self, _, _path, key: self._remove(key),
    f"POST {_PACKS}": System._upload,
    rf"GET {_PACKS}/([\w-]+)/(\d+)": lambda self, _, *key: self.packs[key],
    rf"DELETE {_PACKS}/[\w-]+": System._delete_pack,
    rf"GET {_PACKS}/[\w-]+/installations": lambda self, _: {"installations": self.installations},
    rf"POST {_PACKS}/([\w-]+)/(\d+)/installations": System._install,
    rf"DELETE {_PACKS}/[\w-]+/installations/(\w+)": System._uninstall,
}
