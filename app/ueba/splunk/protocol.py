"""splunk-sdk's chunked protocol, with its loop over records replaced by Arrow.

This is the one module that touches the SDK's private methods. They are the same in its versions 2.1 and 3.0.
"""

from __future__ import annotations

import gc
import json
import sys
import traceback
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TextIO

from splunklib.searchcommands import Configuration
from splunklib.searchcommands.search_command import SearchCommand

from ueba.errors import OptionError, UebaError
from ueba.notes import Notes
from ueba.options import parse_options
from ueba.splunk.catalogue import Entry
from ueba.splunk.command import Command
from ueba.splunk.launch import failure, write_frame
from ueba.splunk.search import Search

if TYPE_CHECKING:
    import pyarrow as pa


@Configuration()
class Exchange(SearchCommand):
    """One process's conversation with splunkd: exactly one reply to each request."""

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry = entry
        self._notes = Notes()
        self._command: Command
        self._pages: deque[pa.Table] | None = None
        self._started = self._finished = False

    def _protocol_v2_option_parser(self, arg: str) -> list[str]:
        """Leaves every argument unparsed in `fieldnames`, since options are declared once for SPL and the CLI."""
        return [arg]

    def prepare(self) -> None:
        """Answers `getinfo`. splunkd asks this of several processes, so nothing heavy is imported or loaded."""
        try:
            command_class = self._entry.load()
            options = parse_options(command_class.OPTIONS, _named(self.fieldnames))
            search = Search.from_searchinfo(self.metadata.searchinfo, bool(self.metadata.preview), self._notes)
            self._command = command_class(search, options)
            self._configuration = self._command.configuration()
        except Exception as error:
            self._configuration = self._failure(error)

    def _execute(self, ifile: TextIO, _process: None) -> None:
        """The SDK's own loop decodes each body and gathers each reply as text, which costs as much as parsing."""
        if "error" in self._configuration:
            sys.exit(1)
        try:
            while not self._finished and (header := self._header.match(ifile.buffer.readline().decode())):
                metadata, body = (ifile.buffer.read(int(size)) for size in header.groups())
                self._finished = json.loads(metadata).get("finished", False)
                reply = self._reply_to(body)
                messages = {"inspector": {"messages": self._messages()}} if self._finished else {}
                write_frame({**messages, "finished": self._finished}, reply)
                if not gc.isenabled():  # launch.py switched it off for the imports.
                    gc.freeze()
                    gc.enable()
        except Exception as error:
            write_frame(self._failure(error))
            sys.exit(1)

    def _reply_to(self, body: bytes) -> bytes:
        from ueba.splunk import chunks

        if not self._started:
            self._command.start()
            self._started = True
        if self._command.generates:
            return chunks.encode(self._next_page())
        rows = chunks.decode(body)
        answers = self._command.add(rows) if len(rows) else None, self._command.finish() if self._finished else None
        tables = [table for table in answers if table is not None]
        return chunks.encode(chunks.concat(tables)) if tables else b""

    def _next_page(self) -> pa.Table:
        """splunkd keeps asking a generating command until it says that it has finished."""
        if self._pages is None:
            table = self._command.generate()
            size = max(len(table), 1) if self._finished else self._command.search.page_rows
            self._pages = deque(table.slice(start, size) for start in range(0, max(len(table), 1), size))
        self._finished = len(self._pages) == 1
        return self._pages.popleft()

    def _messages(self) -> list[tuple[str, str]]:
        return [("WARN" if note.warning else "INFO", str(note)) for note in self._notes.drain()]

    def _failure(self, error: Exception) -> dict[str, Any]:
        if isinstance(error, UebaError):
            sentence = str(error)
        elif isinstance(error, MemoryError):
            sentence = f"{self._entry.name} ran out of memory; search a shorter time range."
        else:
            traceback.print_exception(type(error), error, error.__traceback__)
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            sentence = f"{self._entry.name} met a fault of its own ({cause}); report it with the job's search.log."
        return failure(sentence, self._messages())


def _named(arguments: Sequence[str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for argument in arguments:
        name, is_option, value = argument.partition("=")
        if not is_option:
            raise OptionError(f"{argument!r} is not an option; write name=value, with quotes around any spaces.")
        if name in given:
            raise OptionError(f"The option {name} is given twice; keep one.")
        given[name] = value
    return given
