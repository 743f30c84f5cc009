"""Plays a dashboard without a browser: tokens, searches and clicks, and nothing drawn. It is used like `Studio`."""

from contextlib import contextmanager

from tests.dashboards.views import VIEWS, fill, tokens_in
from tests.splunk.double.syntax import SearchFailedError, values_of


class Sketch:
    def __init__(self, search):
        self.failures = []
        self._search = search
        self._is_busy = False

    def open(self, view, **tokens):
        self.view, self.results, self._last_run = VIEWS[view], {}, {}
        self._tokens = {**self.view.default_tokens(), **tokens}
        self._settle()

    def reload(self):
        self.open(self.view.name, **{name: value for name, value in self._tokens.items() if ":" not in name})

    def close(self):
        self.results = {}

    def rows(self, panel):
        return self.results.get(self.view.panels[panel]["dataSources"]["primary"], [])

    def text(self, panel):
        return "\n".join(map(_shown, self.rows(panel)))

    def enter(self, name, text):
        self._tokens[self.view.inputs[name]["options"]["token"]] = text
        self._settle()

    type = enter

    def click(self, panel, text):
        options, clicked = self._click(panel, text)
        self._tokens |= {
            each["token"]: clicked[each["key"]] if "key" in each else fill(each["value"], self._tokens)
            for each in options["tokens"]
        }
        self._settle()

    @contextmanager
    def busy(self):
        self._is_busy = True
        yield
        self._is_busy = False
        self._settle()

    def follow(self, panel, text):
        options, clicked = self._click(panel, text)
        return fill(options["url"], {**self._tokens, **clicked})

    def _click(self, panel, text):
        (handler,) = self.view.panels[panel]["eventHandlers"]
        row = next(row for row in self.rows(panel) if text in _shown(row))
        return handler["options"], {f"row.{name}.value": value for name, value in row.items()}

    def _settle(self):
        """A search runs once all its tokens are set, and again whenever one of them changes."""
        while not self._is_busy and (due := next(self._due(), None)):
            self._run(*due)

    def _due(self):
        for source in self.view.sources:
            template = self.view.search(source)
            if tokens_in(template) <= self._tokens.keys():
                search = [fill(template[part], self._tokens) for part in ("query", "earliest", "latest")]
                if search != self._last_run.get(source):
                    yield source, search

    def _run(self, source, search):
        self._last_run[source] = search
        self._announce(source, "queued")
        try:
            self.results[source] = rows = self._search(*search)
        except SearchFailedError as error:
            self.failures.append(str(error))
            self.results[source] = []
            self._announce(source, "failed")
        else:
            self._announce(source, "done", *rows[:1])

    def _announce(self, source, status, first_row=()):
        definition = self.view.sources[source]
        if not definition["options"].get("enableSmartSources"):
            return
        tokens = {"job.status": status, **{f"job.{flag}": str(flag == status).lower() for flag in ("done", "failed")}}
        tokens |= {f"result.{name}": value for name, value in dict(first_row).items()}
        self._tokens |= {f"{definition['name']}:{name}": value for name, value in tokens.items()}
        # What ran under the old values runs again, even if they come back before its turn.
        for other in self.view.sources:
            if any(name.startswith(f"{definition['name']}:job.") for name in tokens_in(self.view.search(other))):
                self._last_run.pop(other, None)


def _shown(row):
    return "\n".join(value for name, cell in row.items() if not name.startswith("_") for value in values_of(cell))
