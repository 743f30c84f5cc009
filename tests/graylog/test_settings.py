import re
import shlex
from pathlib import Path

import pytest

from ueba.cli.main import build_parser, main
from ueba.errors import OptionError
from ueba.graylog.settings import load

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_flags_override_the_file(tmp_path):
    file = tmp_path / "graylog.toml"
    file.write_text('url = "https://g.example/api/"\nstreams = ["a", "b"]\npage-size = 500\nreduce = true\npoll = "1m"')
    settings = load(str(file), {"poll": "5s"})
    assert (settings.url, settings.streams, settings.page_size) == ("https://g.example", ("a", "b"), 500)
    assert (settings.reduce, settings.poll, settings.listen) == (True, 5, ("127.0.0.1", 8322))


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-01",
        "2026-01-01T00:00:00.000Z",
        "2026-01-01T01:00+01:00",
        "2026-01-01 00:00:00",
        "1767225600",
        "1767225600.0",
    ],
)
def test_times_can_be_written_in_the_usual_ways(text):
    assert load(None, {"since": text}).since == 1767225600


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("url = ", "cannot be read"),
        ('token = "hush"', "no option 'token'"),
        ('url = "https://ana:hush@g.example"', "holds a user name"),
        ('gelf = "g.example:12201"', "with the scheme tcp"),
        ('gelf = "tcp://g.example:99999"', "with the scheme tcp"),
        ('since = "2999-01-01"', "a past time"),
        ('page_url = "http://ueba.example"', "type passwords"),
        ('ca_file = "absent.pem"', "PEM"),
        ("poll = 20", "such as 20s"),
    ],
)
def test_a_wrong_file_is_explained_without_repeating_secrets(tmp_path, content, said):
    (tmp_path / "graylog.toml").write_text(content)
    with pytest.raises(OptionError, match=said) as raised:
        load(str(tmp_path / "graylog.toml"), {})
    assert "hush" not in str(raised.value)


def test_the_address_and_the_token_are_asked_for(monkeypatch, capsys):
    monkeypatch.delenv("GRAYLOG_TOKEN")
    assert main(["graylog", "train"]) == main(["graylog", "train", "--url", "http://127.0.0.1:9000"]) == 2
    assert re.search("url is missing.*\n.*GRAYLOG_TOKEN is not set", capsys.readouterr().err)


def test_deployment_files_hold_valid_commands_and_settings(tmp_path):
    text = "\n".join(file.read_text() for file in sorted(DEPLOY.iterdir()))
    commands = re.findall(r"^(?:ExecStart=\S+ graylog |CMD \[| +args: \[)([^]\n]+)", text, re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        words = shlex.split(command.replace(",", " "))
        assert build_parser("graylog").parse_args(["graylog", *words]).config == "/etc/ueba/graylog.toml"
    (tmp_path / "embedded.toml").write_text(re.search(r"graylog\.toml: \|\n(.*?)---", text, re.DOTALL)[1])
    for file in (DEPLOY / "graylog.toml", tmp_path / "embedded.toml"):
        assert load(str(file), {}, required=("url", "gelf")).listen[1] == 8322
