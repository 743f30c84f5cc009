"""Files that are not read, or not in full, beside others that are."""

import io
import zipfile

import pytest

from tests.events.support import events_in, said
from ueba.cli.main import main
from ueba.errors import InputError
from ueba.notes import Notes

TABLE = "_time,user,activity\n1772445600,{},logon\n"
PICTURE = b"\x89PNG\r\n" + bytes(40)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause", "users"),
    [
        (PICTURE, "odd is not text", ["ann"]),
        (zipped(mimetype="sheet"), "odd is an office document", ["ann"]),
        (zipped(logo=PICTURE, table=TABLE.format("bo")), "odd/logo is not text", ["bo", "ann"]),
        (TABLE.format("борис" * 30).encode("cp1251"), "odd is in another encoding", ["ann"]),
        (
            (TABLE.format("bo") + "1772445601,é,logon\n").encode("cp1252"),
            "odd is in another encoding",
            ["bo", "ann"],
        ),
    ],
    ids=range(5),
)
def test_such_a_file_is_named_and_stops_no_other(tmp_path, content, cause, users):
    (tmp_path / "odd").write_bytes(content)
    (tmp_path / "sound").write_text(TABLE.format("ann"))
    notes = Notes()
    assert [event["user"] for event in events_in(tmp_path, notes=notes)] == users
    assert cause in said(notes)
    assert "sound" not in said(notes)


def test_if_no_file_can_be_read_that_is_the_error(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(PICTURE)
    with pytest.raises(InputError, match="a is not text"):
        events_in(tmp_path)


def test_the_error_names_the_file_whose_encoding_left_no_event(tmp_path, capsys):
    (tmp_path / "latin.csv").write_bytes(TABLE.format("josé").encode("cp1252"))
    assert main(["features", str(tmp_path / "latin.csv"), "-o", "-"]) == 1
    assert "latin.csv is in another encoding" in capsys.readouterr().err


def test_a_replacement_character_in_sound_text_is_no_sign_of_an_encoding(tmp_path):
    (tmp_path / "sound").write_bytes("_time,user,activity,command\n1772445600,ann,process,\ufffd\n".encode())
    notes = Notes()
    assert len(events_in(tmp_path, notes=notes)) == 1
    assert "encoding" not in said(notes)
