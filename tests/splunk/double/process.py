"""splunkd's side of the chunked protocol. It shares no code with the app's side."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field

from tests.splunk.double.conf import APP_ROOT
from tests.splunk.double.syntax import SearchFailedError, SplError, wildcard
from tests.splunk.double.zygote import Forked

csv.field_size_limit(2**30)
CHUNK_ROWS = 50_000
SEARCHINFO = {
    **dict.fromkeys(("owner", "username"), "admin"),
    **dict.fromkeys(("earliest_time", "latest_time"), "0"),
    **dict.fromkeys(("dispatch_dir", "session_key", "splunkd_uri", "search"), ""),
    "sid": "1.1",
    "app": "search",
    "splunk_version": "10.0.0",
    "maxresultrows": CHUNK_ROWS,
}


class Script:
    """A script from bin/, running. With `python`, a list of arguments, it starts cold instead of being forked."""

    def __init__(self, name, *arguments, root=APP_ROOT, env=None, python=None):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        command, env = [str(root / "bin" / f"{name}.py"), *arguments], dict(os.environ if env is None else env)
        if python or sys.platform != "linux":
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
            self.process = subprocess.Popen([*(python or [sys.executable]), *command], env=env, **pipes)
        else:
            self.process = Forked(command, env, self._stderr, root / ("lib" if (root / "lib").exists() else "app"))

    def exchange(self, metadata, body=b""):
        head = json.dumps(metadata).encode()
        self.process.stdin.write(b"chunked 1.0,%d,%d\n%b%b" % (len(head), len(body), head, body))
        self.process.stdin.flush()
        sizes = re.fullmatch(rb"chunked 1\.0,(\d+),(\d+)\n", self.process.stdout.readline())
        assert sizes, f"no reply: {self.end()}"
        return json.loads(self.process.stdout.read(int(sizes[1]))), self.process.stdout.read(int(sizes[2]))

    def end(self):
        """The exit code and standard error."""
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        with self.process.stdout as stdout:
            assert stdout.read() == b"", "a reply that nobody asked for"
        code = self.process.wait()
        with self._stderr as stderr:
            stderr.seek(0)
            return code, stderr.read().decode()


@dataclass
class Result:
    info: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)
    messages: list = field(default_factory=list)


def run_command(name, args=(), rows=None, *, chunks=None, preview=False, searchinfo=None, **start):
    """Sends `rows`, or the given `chunks` of them. With neither, the command must generate."""
    if rows is not None:
        chunks = [rows[first : first + CHUNK_ROWS] for first in range(0, len(rows) or 1, CHUNK_ROWS)]
    script, result = Script(name, **start), Result()

    def ask(metadata, body=b""):
        reply, answer = script.exchange(metadata, body)
        result.messages += map(tuple, reply.get("inspector", {}).get("messages", []))
        if "error" in reply:
            code, stderr = script.end()
            assert (code, reply["finished"], "Traceback" in stderr) == (1, True, False), stderr
            raise SearchFailedError(reply["error"])
        result.rows += read_rows(answer)
        return reply

    info = {**SEARCHINFO, "args": list(args), "raw_args": list(args), "command": name, **(searchinfo or {})}
    result.info = ask({"action": "getinfo", "preview": preview, "searchinfo": info})
    if result.info.get("generating", False) != (chunks is None):
        script.end()
        raise SplError(f"{name} {'cannot' if chunks is None else 'must'} come first")
    while chunks is None and not ask({"action": "execute"})["finished"]:
        pass
    for place, chunk in enumerate(chunks or (), 1):
        last = place == len(chunks)
        reply = ask({"action": "execute", "finished": last}, write_rows(chunk, _fields_sent(result.info, chunk)))
        assert reply["finished"] == last
    code, stderr = script.end()
    assert (code, stderr) == (0, ""), stderr
    return result


def _fields_sent(info, rows):
    """Only fields that the command asks for arrive, and those it names arrive even if empty."""
    wanted = info["required_fields"] + ["_time", "_raw"] * (info["type"] == "events")
    patterns = [wildcard(name) for name in wanted if "*" in name]
    present = dict.fromkeys(name for row in rows for name in row)
    named = [name for name in info["required_fields"] if "*" not in name]
    matching = [name for name in present if name in wanted or any(each.fullmatch(name) for each in patterns)]
    return list(dict.fromkeys(matching + named))


def write_rows(rows, names):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")  # Which makes it quote a lone carriage return.
    writer.writerow([*names, *(f"__mv_{name}" for name in names)])
    blanks = [""] * len(names)
    for row in rows:
        cells, twins = [row.get(name) for name in names], blanks
        if list in map(type, cells):
            twins = [
                ";".join(f"${each.replace('$', '$$')}$" for each in c) if isinstance(c, list) else "" for c in cells
            ]
            cells = ["\n".join(cell) if isinstance(cell, list) else cell for cell in cells]
        writer.writerow(cells + twins)
    return text.getvalue().encode() if names else b""


def read_rows(body):
    rows = []
    for record in csv.DictReader(io.StringIO(body.decode(), newline="")):
        row = {name: value for name, value in record.items() if value}
        for twin in [name for name in row if name.startswith("__mv_")]:
            values = re.findall(r"\$((?:\$\$|[^$])*)\$(?:;|$)", row.pop(twin))
            row[twin.removeprefix("__mv_")] = [value.replace("$$", "$") for value in values]
        rows.append(row)
    return rows
