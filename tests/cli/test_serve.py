import os
import re
import subprocess
import sys
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.cli.rows import alerts
from tests.console.support import Analyst, new_app
from tests.store.servers import free_port


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("serve later.csv", "no ueba_score"),
        ("serve missing.csv", "no file missing.csv"),
        ("serve --model m", "both the events and a model"),
        ("serve --model m --events missing.csv", "no file missing.csv"),
        ("serve --listen 8322", "such as 127.0.0.1:8322"),
        ("serve -", "not standard input"),
    ],
)
def test_a_console_that_cannot_work_does_not_start(trained, line, cause):
    outcome = trained(line)
    assert outcome.status in (1, 2) and cause in outcome.err


@pytest.mark.skipif(os.name == "nt", reason="it sends SIGTERM")
def test_serve_says_how_to_sign_in_and_shows_a_timeline_from_files(trained):
    trained("score later.csv --model m -o scored.csv")
    worst, address = alerts("scored.csv")[0], f"127.0.0.1:{free_port()}"
    line = f"serve scored.csv --events events.parquet --people people.csv --model m --who ana --listen {address}"
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    with subprocess.Popen(
        [sys.executable, "-m", "ueba.cli", *line.split()], stdout=subprocess.PIPE, text=True
    ) as served:
        try:
            password = next(said for said in served.stdout if said.startswith("Sign in as ana")).split()[-1]
            link = f"http://{address}/cases/{worst['ueba_case']}/timeline"
            token = re.search(r'name="csrf_token" value="(.*?)"', opener.open(link).read().decode())[1]
            form = urlencode({"user": "ana", "password": password, "csrf_token": token})
            assert "step unusual" in opener.open(link, form.encode()).read().decode()
            assert "Cannot serve the console" in trained(line).err
        finally:
            served.terminate()
    assert served.returncode == 0


@pytest.mark.parametrize("mask", ["", "--mask"])
def test_the_demo_says_how_to_open_its_console_and_has_timelines_there(ueba, monkeypatch, mask):
    desks, line = [], f"demo --size 20 --days 45 --detectors profile {mask}"
    monkeypatch.setattr("ueba.cli.serve.serve", lambda desk, *_: desks.append(desk))
    assert mask or "demo --serve" in ueba(line).out
    assert ueba(f"{line} --serve").status == 0
    ana, (worst, *_) = Analyst(new_app(*desks)), desks[0].loaded().queue.cases
    assert "step unusual" in ana.open(f"/cases/{worst.id}/timeline").source.replace(" opens", "")
