"""The SPL that the app ships, and no more: anything else raises SplError.

A row is a dict of texts and lists of texts, with no nulls. A command is a function of the job, the text of its
arguments and the rows so far, which are None if it comes first. It returns rows, and never changes those it is given.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from tests.splunk.double.aggregates import aggregate, group, parse_aggregation, summarise
from tests.splunk.double.expressions import compile_expression
from tests.splunk.double.syntax import (
    QUOTED,
    SearchFailedError,
    SplError,
    expand_macros,
    number,
    options_and_rest,
    replace_subsearches,
    split_outside,
    text_of,
    unquote,
    wildcard,
    words,
)
from tests.splunk.double.terms import Terms, resolve_time, span_seconds

SORT_LIMIT = 10_000
PRESTATS = "(prestats)"


@dataclass
class Job:
    splunkd: object
    sid: str
    user: str
    now: float
    earliest: float
    latest: float
    allows_partial: bool = True
    text: str = ""
    messages: list = field(default_factory=list)

    def __post_init__(self):
        self.dispatched_latest = self.latest

    def run(self, spl):
        """The implied search command is added before macros are expanded, so a macro cannot start with a pipe."""
        whole = spl.strip() if re.match(r"\s*(\||search\s)", spl) else f"search {spl}"
        self.text = expand_macros(whole, self.splunkd.conf("macros"))
        stages, rows = split_outside(self.text.removeprefix("|"), "|"), None
        for stage in stages:
            name, arguments = [*stage.split(None, 1), "", ""][:2]
            if name in self.splunkd.conf("commands"):
                rows = self.splunkd.run_command(self, name, arguments, rows)
            elif name not in COMMANDS:
                raise SplError(f"command not implemented: {name}")
            elif name not in ("search", "tstats") and (rows is None) != (name in GENERATING):
                raise SplError(f"{name} {'cannot' if rows is None else 'must'} come first")
            else:
                rows = COMMANDS[name](self, arguments, rows)
        return rows

    def terms(self, text):
        return Terms(replace_subsearches(text, self._subsearch))

    def events(self, terms):
        """What the terms find in the indexes, newest first."""
        times = {name: resolve_time(text, self.now, self.splunkd.utc_offset) for name, text in terms.times.items()}
        latest = self.now if "earliest" in times else self.latest
        bounds = {"earliest": self.earliest, "latest": latest, **times}
        if bounds["earliest"] >= bounds["latest"]:
            raise SplError("latest must be after earliest")
        self.latest = bounds["latest"]  # Commands downstream are told the range that was searched.
        splunkd = self.splunkd
        if splunkd.failing_indexer and not self.allows_partial:
            raise SearchFailedError("A search peer failed, and partial results are not allowed.")
        found = splunkd.indexes.read(terms.indexes, splunkd.now, **bounds)
        hidden = {index for index in splunkd.indexes.events if not splunkd.may_search(self.user, index)}
        is_partial = splunkd.failing_indexer or splunkd.indexer_is_down
        found = [row for row in (found[::2] if is_partial else found) if row["index"] not in hidden]
        found = list(filter(terms.matches, found))
        splunkd.reads.update(map(id, found))
        return found

    def _subsearch(self, spl):
        """One that fails or times out adds no terms, and the search goes on, unless it ends in require."""
        try:
            inner = replace(self, sid=f"subsearch_{self.sid}", latest=self.dispatched_latest)
            rows = [] if self.splunkd.subsearches_time_out else inner.run(spl)
        except SearchFailedError as error:
            self.messages.append(("WARN", f"[subsearch]: {error}"))
            rows = []
        if not rows:
            return require(self, "", rows) if split_outside(spl, "|")[-1] == "require" else ""
        if [list(row) for row in rows] != [["search"]]:
            raise SplError("a subsearch is implemented only if it gives one row, with only the field search")
        return f" ( {rows[0]['search']} ) "


def search(job, arguments, rows):
    terms = job.terms(arguments)
    if rows is not None and terms.times:
        raise SplError("time modifiers after a pipe are not implemented")
    return job.events(terms) if rows is None else list(filter(terms.matches, rows))


def with_field(row, name, value):
    changed = {**row, name: text_of(value)}
    if changed[name] is None:
        del changed[name]
    return changed


def eval_(job, arguments, rows):
    for assignment in split_outside(arguments, ","):
        if not (match := re.fullmatch(rf"({QUOTED}|'[^']+'|[\w.]+)\s*=(.+)", assignment, re.DOTALL)):
            raise SplError(f"not an assignment: {assignment}")
        name, value = unquote(match[1]).strip("'"), compile_expression(match[2], job.now)
        rows = [with_field(row, name, value(row)) for row in rows]
    return rows


def where(job, arguments, rows):
    test = compile_expression(arguments, job.now)
    return [row for row in rows if test(row) is True]


def stats(_job, arguments, rows):
    aggregates, by = parse_aggregation(arguments)
    if not rows or PRESTATS not in rows[0]:
        return aggregate(rows, aggregates, by)
    return [
        {**dict(zip(by, key)), **summarise([event for part in parts for event in part[PRESTATS]], aggregates)}
        for key, parts in group(rows, by).items()
    ]


def tstats(job, arguments, rows):
    options, rest = options_and_rest(arguments, ("fillnull_value", "prestats", "append"))
    form = r"(?P<what>.+?)(?:\s+from\s+datamodel=(?P<model>\S+))?\s+where\s(?P<terms>.+?)(?:\s+by\s(?P<by>.+))?"
    parts = re.fullmatch(form, rest, re.DOTALL | re.IGNORECASE)
    if not parts or (rows is not None) != (options.get("append") == options.get("prestats") == "t"):
        raise SplError(f"tstats needs where, and must come first unless it appends prestats: {arguments}")
    terms = job.terms(parts["terms"])
    if parts["model"] and any(name.startswith("_index") for name in terms.times):
        raise SplError("an accelerated data model cannot be read by index time")
    if parts["model"]:  # Its terms name fields as the dataset does.
        matches, prefix = terms.matches, parts["model"].partition(".")[2]
        terms.matches = lambda row: matches({**row, **{f"{prefix}.{name}": value for name, value in row.items()}})
    terms.indexes += [wildcard("*")] * bool(parts["model"])
    found = job.splunkd.indexes.dataset(parts["model"], job.events(terms)) if parts["model"] else job.events(terms)
    span, by = re.fullmatch(r"(?:_time span=(\w+))?(.*)", parts["by"] or "", re.DOTALL).groups()
    aggregates, names = parse_aggregation(f"{parts['what']} by {by}")
    if options.get("prestats") != "t":
        if span or options:
            raise SplError("a span and fillnull_value are implemented only with prestats")
        return aggregate(found, aggregates, names)
    # Only what tstats was asked to sum up can reach the stats that finishes its work.
    summed = [name for _, name, _ in aggregates]
    filler = dict.fromkeys(names, options["fillnull_value"]) if "fillnull_value" in options else {}
    binned = [
        {**filler, **row, "_time": _binned(job, row["_time"], span_seconds(span)), PRESTATS: _only(row, summed)}
        for row in found
    ]
    return (rows or []) + [
        {**dict(zip(["_time", *names], key)), PRESTATS: [row[PRESTATS] for row in members]}
        for key, members in group(binned, ["_time", *names]).items()
    ]


def _only(row, names):
    return {name: row[name] for name in names if name in row}


def _binned(job, value, seconds):
    return text_of(number(value) - (number(value) + job.splunkd.utc_offset) % seconds)


def bin_(job, arguments, rows):
    if not (match := re.fullmatch(r"(?:span=(\w+)\s+_time|_time\s+span=(\w+))", arguments)):
        raise SplError(f"bin is implemented only for _time and a span: {arguments}")
    return [{**row, "_time": _binned(job, row["_time"], span_seconds(match[1] or match[2]))} for row in rows]


def _matching_names(arguments, rows):
    present = dict.fromkeys(name for row in rows for name in row)
    patterns = [wildcard(unquote(word)) for word in words(arguments)]
    return list(dict.fromkeys(name for pattern in patterns for name in present if pattern.fullmatch(name)))


def table(_job, arguments, rows):
    names = _matching_names(arguments, rows)
    return [_only(row, names) for row in rows]


def fields(job, arguments, rows):
    if not arguments.startswith("-"):
        return table(job, f"{arguments.removeprefix('+')} _*", rows)
    dropped = set(_matching_names(arguments[1:], rows))
    return [{name: value for name, value in row.items() if name not in dropped} for row in rows]


def rename(_job, arguments, rows):
    tokens = [unquote(word) for word in words(arguments)]
    if len(tokens) % 3 or {word.lower() for word in tokens[1::3]} != {"as"}:
        raise SplError(f"rename takes OLD as NEW: {arguments}")
    for old, new in zip(tokens[::3], tokens[2::3]):
        matches = filter(None, map(wildcard(old).fullmatch, {name for row in rows for name in row}))
        names = {match[0]: new.replace("*", match[1]) if "*" in old else new for match in matches}
        # The target is overwritten even in rows that lack the source.
        lost = set(names.values()) - set(names)
        rows = [{names.get(name, name): value for name, value in row.items() if name not in lost} for row in rows]
    return rows


def sort(_job, arguments, rows):
    keys = words(re.sub(r"([-+])\s+", r"\1", arguments))
    limit = int(keys.pop(0)) if keys[0].isdigit() else SORT_LIMIT
    for key in reversed(keys):
        name = unquote(key.lstrip("-+"))
        present = [row for row in rows if name in row]
        present.sort(key=lambda row, name=name: _order(row[name]), reverse=key.startswith("-"))
        rows = present + [row for row in rows if name not in row]
    return rows[: limit or None]


def _order(value):
    return (1, str(value)) if number(value) is None else (0, number(value))


def dedup(_job, arguments, rows):
    names = words(options_and_rest(arguments, ())[1])
    if "sortby" in names:
        raise SplError("dedup sortby is not implemented")
    most, seen, kept = int(names.pop(0)) if names[0].isdigit() else 1, Counter(), []
    for row in rows:
        if all(name in row for name in names):
            key = repr([row[name] for name in names])
            seen[key] += 1
            kept += [row] * (seen[key] <= most)
    return kept


def require(_job, _arguments, rows):
    if not rows:
        raise SearchFailedError("The 'require' command received zero events or results.")
    return rows


def tojson(_job, arguments, rows):
    if not (match := re.fullmatch(r"str\(\*\) include_internal=true output_field=(\w+)", arguments)):
        raise SplError(f"tojson is implemented only for every field as text: {arguments}")
    return [{**row, match[1]: json.dumps(row)} for row in rows]


def head(_job, arguments, rows):
    if not arguments.isdigit():
        raise SplError(f"head takes a number: {arguments}")
    return rows[: int(arguments)]


def fillnull(_job, arguments, rows):
    options, listed = options_and_rest(arguments, ("value",))
    names = [unquote(word) for word in words(listed)] or _matching_names("*", rows)
    filler = dict.fromkeys(names, options.get("value", "0"))
    return [{**filler, **row} for row in rows]


def nomv(_job, name, rows):
    return [{**row, name: "\n".join(row[name])} if isinstance(row.get(name), list) else row for row in rows]


def foreach(job, arguments, rows):
    if not (match := re.fullmatch(r"([\w\s.]+)\[nomv <<FIELD>>\]", arguments)):
        raise SplError(f"foreach is implemented only for nomv: {arguments}")
    listed = {name for row in rows for name, value in row.items() if isinstance(value, list)}
    for name in listed.intersection(words(match[1])):
        rows = nomv(job, name, rows)
    return rows


def iplocation(job, name, rows):
    return [{**row, **job.splunkd.places.get(row.get(name), {})} for row in rows]


def makeresults(job, arguments, _rows):
    options, rest = options_and_rest(arguments, ("count",))
    if rest:
        raise SplError(f"makeresults takes only count: {arguments}")
    return [{"_time": text_of(float(int(job.now)))} for _ in range(int(options.get("count", 1)))]


def eventcount(job, arguments, _rows):
    options, rest = options_and_rest(arguments, ("summarize", "index"))
    if rest or options["summarize"] != "false":
        raise SplError(f"eventcount is implemented only with summarize=false: {arguments}")
    events = job.splunkd.indexes.events.get(options["index"])
    return [] if events is None else [{"index": options["index"], "count": str(len(events))}]


def collect(job, arguments, rows):
    options, rest = options_and_rest(arguments, ("index", "source", "addtime"))
    if rest or options.get("addtime") != "false" or not all("_raw" in row for row in rows):
        raise SplError("collect is implemented only for _raw, with addtime=false")
    job.splunkd.collect(options["index"], options["source"], [row["_raw"] for row in rows])
    return rows


COMMANDS = {
    "bin": bin_,
    "collect": collect,
    "dedup": dedup,
    "eval": eval_,
    "eventcount": eventcount,
    "fields": fields,
    "fillnull": fillnull,
    "foreach": foreach,
    "head": head,
    "iplocation": iplocation,
    "makeresults": makeresults,
    "nomv": nomv,
    "rename": rename,
    "require": require,
    "search": search,
    "sort": sort,
    "stats": stats,
    "table": table,
    "tojson": tojson,
    "tstats": tstats,
    "where": where,
}
GENERATING = {"eventcount", "makeresults"}
