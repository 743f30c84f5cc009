"""A simulated company behind a console, and an analyst who reads its pages and sends its forms."""

from functools import cache
from html.parser import HTMLParser
from types import SimpleNamespace

from ueba.console.app import create_app
from ueba.console.desk import Desk, Platform
from ueba.console.options import CONSOLE
from ueba.console.signin import Accounts, Denied
from ueba.console.sources import InMemory
from ueba.engine import Engine
from ueba.evaluation.days import between
from ueba.events.policy import Privacy
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import parse_options
from ueba.simulate.company import Company
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

PASSWORD = "correct horse"
COMPANY = Company(people=30, days=60, attacks=["brute_force", "stolen_account"], lookalikes=False)
INTRUDED = next(row["user"] for row in COMPANY.labels.to_pylist() if row["kind"] == "brute_force")


@cache
def _scored(mask):
    store, events = Store(MemoryBackend()), COMPANY.events()
    builder = FeatureBuilder(Site(people=COMPANY.people, privacy=Privacy(store, mask=mask)), Notes())
    builder.add(events)
    rows, engine = builder.finish(), Engine(store, Notes())
    engine.train(between(rows, end=COMPANY.train_until), "m", detectors=["profile"])
    return store, events, engine.score(between(rows, COMPANY.train_until), "m").rows


def new_desk(mask=False):
    trained, events, rows = _scored(mask)
    store = Store(MemoryBackend())
    for area in ("models/", "names/", "settings/"):
        store.backend.put(trained.backend.values(area))
    site = Site(people=COMPANY.people, privacy=Privacy(store, mask=mask))
    return Desk(store, InMemory(rows), lambda: site, Platform("m", lambda _, *period: [between(events, *period)]))


def settings_of(**given):
    return SimpleNamespace(**parse_options(CONSOLE, given))


def new_app(desk, **given):
    def check(user, password):
        if password != PASSWORD:
            raise Denied("Wrong password; try again.")
        return user

    return create_app(desk, Accounts(check, ""), settings_of(**given))


class Page(HTMLParser):
    """`forms` has each one's `action`, its `fields` as they stand, and its `buttons` by their text."""

    def __init__(self, source, status=200, path="/"):
        super().__init__()
        self.source, self.status, self.path = source, status, path
        self.tags, self.forms, self.links, self.text, self._open = [], [], {}, "", []
        self.feed(source)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, given := dict(attributes)))
        if tag == "form":
            self.forms.append({"action": given.get("action"), "fields": {}, "buttons": {}})
        elif tag == "select":
            self._select = given.get("name")
        elif tag == "input" or (tag == "option" and "selected" in given):
            self.forms[-1]["fields"][given.get("name") or self._select] = given.get("value", "")
        elif tag in ("a", "button", "textarea", "style"):
            self._open.append((tag, given, len(self.text)))

    def handle_endtag(self, tag):
        if self._open and self._open[-1][0] == tag:
            _, given, start = self._open.pop()
            text = self.text[start:].strip()
            if tag == "a":
                self.links.setdefault(text, given["href"])
            elif tag == "button":
                self.forms[-1]["buttons"][text] = {given["name"]: given["value"]} if "name" in given else {}
            elif tag == "textarea":
                self.forms[-1]["fields"][given["name"]] = text
            else:
                self.text = self.text[:start]

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


class Analyst:
    def __init__(self, app, name="ana"):
        self.client = app.test_client()
        if name:
            self.press(self.open("/"), "Sign in", user=name, password=PASSWORD)

    def open(self, path, **more):
        return _page(self.client.get(path, follow_redirects=True, **more))

    def follow(self, page, text):
        link = next(link for name, link in page.links.items() if text in name)
        return self.open(page.path.partition("?")[0] + link if link.startswith("?") else link)

    def press(self, page, button, **typed):
        form, own = next((form, own) for form in page.forms for name, own in form["buttons"].items() if button in name)
        fields = {**form["fields"], **own, **typed}
        return _page(self.client.post(form["action"] or page.path, data=fields, follow_redirects=True))

    def case_of(self, user):
        return self.follow(self.open("/?view=all"), user)


def _page(reply):
    return Page(reply.text, reply.status_code, reply.request.full_path)
