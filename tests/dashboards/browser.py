"""Opens the dashboards in Chromium, drawn by Splunk's own packages."""

import filecmp
import json
import shutil
import subprocess
from contextlib import contextmanager
from datetime import datetime, timezone
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from tests.dashboards.views import VIEWS
from tests.splunk.double.syntax import SearchFailedError, SplError
from tests.store.loopback import LoopbackServer

SOURCES = Path(__file__).parent / "studio"
PAGE = """<!doctype html><meta charset="utf-8"><body style="margin: 0; font-family: sans-serif; background: #f2f4f5">
<div id="dashboard"></div><script>window.definition = {definition}</script><script src="/page.js"></script>"""
CUT = """cells => cells.filter(cell => {
  const text = document.createRange();
  text.selectNodeContents(cell);
  const edges = [cell, cell.closest('[data-test="select-outline"]')].map(each => each.getBoundingClientRect().right);
  const isClipped = [cell, ...cell.querySelectorAll("*")].some(each => each.scrollWidth > each.clientWidth + 1);
  return isClipped || text.getBoundingClientRect().right > Math.min(...edges);
}).map(cell => cell.innerText)"""


def build_bundle(folder):
    """Installs and bundles the npm packages in `folder`, unless that was done for today's sources."""
    bundle = folder / "page.js"
    _, changed, missing = filecmp.cmpfiles(SOURCES, folder, ["package.json", "page.jsx"], shallow=False)
    if changed or missing or not bundle.exists():
        bundle.unlink(missing_ok=True)
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        subprocess.run(["npm", "install", "--legacy-peer-deps", "--no-audit", "--no-fund"], cwd=folder, check=True)
        subprocess.run(["npm", "run", "build"], cwd=folder, check=True)
    return bundle


def as_columns(rows):
    """As splunkd's `json_cols` output. The double's rows leave out nulls, so the fields' order is pieced together."""
    order = TopologicalSorter()
    for row in rows:
        for before, name in zip([None, *row], row):
            order.add(name, *filter(None, [before]))
    columns = {name: [row.get(name) for row in rows] for name in order.static_order()}
    if "_time" in columns:
        columns["_time"] = [datetime.fromtimestamp(float(time), timezone.utc).isoformat() for time in columns["_time"]]
    return {"fields": [{"name": name} for name in columns], "columns": list(columns.values())}


class Web(LoopbackServer):
    """Serves the views in place of Splunk Web. Anything else, such as an icon, is blank."""

    def __init__(self, bundle):
        super().__init__()
        self._script = bundle.read_bytes()

    def answer(self, _method, target, _headers, _body):
        name = urlsplit(target).path.rpartition("/")[2]
        if name == "page.js":
            return 200, self._script, {"Cache-Control": "max-age=3600"}
        page = PAGE.format(definition=json.dumps(VIEWS[name].definition)) if name in VIEWS else "<!doctype html>"
        return 200, page.encode(), {"Content-Type": "text/html"}


class Studio:
    """One browser window. `search(spl, earliest, latest)` gives a search's rows."""

    def __init__(self, browser, web, search):
        self.failures = []
        self._web = web
        self._search = search
        context = browser.new_context(
            viewport={"width": 1366, "height": 768}, timezone_id="UTC", reduced_motion="reduce"
        )
        context.set_default_timeout(180_000)
        context.expose_function("search", self._run)
        context.on("weberror", lambda event: self.failures.append(str(event.error)))
        self.page = context.new_page()

    def open(self, view, **tokens):
        self.page.goto(f"{self._web.address}/app/ueba/{view}?{urlencode({f'form.{k}': v for k, v in tokens.items()})}")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def close(self):
        self.page.context.close()

    def text(self, panel):
        """Empty if the panel is hidden."""
        return "".join(self._panel(panel).all_inner_texts())

    def cut(self):
        """The tables' cells whose text runs past their own edge or their panel's."""
        return self.page.locator("td").evaluate_all(CUT)

    def type(self, name, text):
        """Leaves the cursor in the field, and presses no Enter."""
        self.page.locator(f"input#{name}").fill(text)

    def enter(self, name, text):
        self.type(name, text)
        self.page.keyboard.press("Enter")
        self.settle()

    def click(self, panel, text):
        self._row(panel, text).click()
        self.settle()

    @contextmanager
    def busy(self):
        """Splunk dispatches no search meanwhile, so clicks meet what was drawn before."""
        self.page.evaluate("() => { window.busy = new Promise((resume) => (window.resume = resume)) }")
        yield
        self.page.evaluate("() => { window.resume(); window.busy = null }")
        self.settle()

    def follow(self, panel, text):
        """Clicks a link, and returns the address that it would open in a new tab."""
        self.page.evaluate("() => { window.opened = null; window.open = (address) => (window.opened = address) }")
        self._row(panel, text).click()
        return self.page.wait_for_function("window.opened", polling=250).json_value()

    def settle(self):
        """Waits until no search has run for a while, since one search's result can start the next."""
        self.page.evaluate("window.lastActivity = Date.now()")
        self.page.wait_for_selector('[data-test="select-outline"]')
        self.page.wait_for_function(
            "(window.busy || !window.running) && Date.now() - window.lastActivity > 2000", polling=250
        )

    def _panel(self, name):
        return self.page.locator(f'[data-test="select-outline"][data-id="{name}"]')

    def _row(self, panel, text):
        return self._panel(panel).locator("td, a").filter(has_text=text).first

    def _run(self, spl, period):
        try:
            return {"data": as_columns(self._search(spl, period.get("earliest"), period.get("latest")))}
        except (SearchFailedError, SplError) as error:
            self.failures.append(str(error))
            return {"error": str(error)}
