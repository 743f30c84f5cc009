"""Event log files, which these tests write in the simplest form that the format allows: without templates."""

import gzip
import struct
import sys

import pytest

from tests.events.support import events_in, said
from ueba.errors import InputError
from ueba.notes import Notes

needs_evtx = pytest.mark.skipif(sys.version_info < (3, 10), reason="the library needs Python 3.10")


class Chunk(bytearray):
    """A block of records in binary XML. A name is written where it is used, after its own offset."""

    def text(self, text):
        self += struct.pack("<H", len(text)) + text.encode("utf-16-le")

    def name(self, name):
        self += struct.pack("<IIH", len(self) + 4, 0, 0)
        self.text(name)
        self += bytes(2)

    def value(self, text):
        self += b"\x05\x01"
        self.text(text)

    def element(self, tag, content, attribute=None):
        self += struct.pack("<BI", 0x41 if attribute else 0x01, 0)
        self.name(tag)
        if attribute:
            self += bytes(4) + b"\x06"
            self.name(attribute[0])
            self.value(attribute[1])
        self += b"\x02"
        if isinstance(content, str):
            self.value(content)
        else:
            for child in content:
                self.element(*child)
        self += b"\x04"

    def logon(self, number, user):
        start = len(self)
        self += struct.pack("<4sIQQ", b"**\0\0", 0, number, 134_169_192_000_000_000) + b"\x0f\x01\x01\x00"
        system = [("EventID", "4624"), ("TimeCreated", [], ("SystemTime", "2026-03-02T10:00:00Z")), ("Computer", "ws1")]
        self.element("Event", [("System", system), ("EventData", [("Data", user, ("Name", "TargetUserName"))])])
        size = struct.pack("<I", len(self) + 5 - start)
        self += b"\0" + size
        self[start + 4 : start + 8] = size


def block(*users):
    chunk = Chunk(512)
    for number, user in enumerate(users, 1):
        last = len(chunk)
        chunk.logon(number, user)
    chunk[:52] = struct.pack("<8s4Q3I", b"ElfChnk\0", 1, len(users), 1, len(users), 128, last, len(chunk))
    return bytes(chunk).ljust(65_536, b"\0")


def log(*blocks):
    header = struct.pack("<8s3QI4H", b"ElfFile\0", 0, len(blocks) - 1, 1, 128, 1, 3, 4096, len(blocks))
    return header.ljust(4096, b"\0") + b"".join(blocks)


@needs_evtx
@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_records_become_events(tmp_path, packed):
    (tmp_path / "Security").write_bytes(packed(log(block("ann", "josé"))))
    logon = {"_time": 1_772_445_600, "activity": "logon", "dest": "ws1", "operation": "4624"}
    assert events_in(tmp_path) == [{**logon, "user": "ann"}, {**logon, "user": "josé"}]


@needs_evtx
def test_a_damaged_block_is_counted_and_the_rest_read(tmp_path):
    (tmp_path / "Security").write_bytes(log(b"damage" + block("ann")[6:], block("bo")))
    notes = Notes()
    assert [event["user"] for event in events_in(tmp_path, notes=notes)] == ["bo"]
    assert "Security: 1" in said(notes)


@needs_evtx
def test_a_file_cut_short_in_its_header_is_refused(tmp_path):
    (tmp_path / "Security").write_bytes(log(block("ann"))[:20])
    with pytest.raises(InputError, match="damaged or cut short"):
        events_in(tmp_path)


def test_without_the_library_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "evtx", None)
    (tmp_path / "Security").write_bytes(log(block("ann")))
    with pytest.raises(InputError, match="pip install evtx"):
        events_in(tmp_path)
