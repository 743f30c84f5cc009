"""Reads the shipped Dashboard Studio views, and fills in tokens as Studio does."""

import json
import re
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

DEFAULT = Path(__file__).resolve().parents[2] / "default"
NAMES = [f"ueba_{name}" for name in ("triage", "case", "entity", "watchlist", "summary", "models", "health")]
TOKEN = re.compile(r"\$(?P<name>[\w.: ]+)(?P<filters>(?:\|\w)*)\$")
FILTERS = {"s": lambda text: json.dumps(text, ensure_ascii=False), "u": lambda text: quote(text, safe="!'()*")}


def fill(template, tokens):
    def value(match):
        text = tokens[match["name"]]
        for name in match["filters"].split("|")[1:]:
            text = FILTERS[name](text)
        return text

    return TOKEN.sub(value, template)


def tokens_in(part):
    return {match["name"] for match in TOKEN.finditer(json.dumps(part))}


class View:
    def __init__(self, name):
        self.name = name
        self.xml = ElementTree.parse(DEFAULT / "data/ui/views" / f"{name}.xml").getroot()
        self.definition = json.loads(self.xml.findtext("definition"))
        self.sources = self.definition["dataSources"]
        self.inputs = self.definition["inputs"]
        self.panels = self.definition["visualizations"]

    def default_tokens(self):
        tokens = {}
        for options in (each["options"] for each in self.inputs.values() if "defaultValue" in each["options"]):
            if options["token"] == "period":
                tokens["period.earliest"], tokens["period.latest"] = options["defaultValue"].split(",")
            else:
                tokens[options["token"]] = str(options["defaultValue"])
        for source, defaults in self.definition["defaults"].get("tokens", {}).items():
            prefix = "" if source == "default" else f"{source}:"
            tokens |= {prefix + name: default["value"] for name, default in defaults.items()}
        return tokens

    def search(self, source):
        """The `query`, `earliest` and `latest` of a data source, with its tokens still in them."""
        options = self.sources[source]["options"]
        if "extend" in options:
            base = self.search(options["extend"])
            return {**base, "query": f"{base['query']} {options['query']}"}
        shared = self.definition["defaults"].get("dataSources", {}).get("ds.search", {}).get("options", {})
        return {"query": options["query"], **{**shared, **options}["queryParameters"]}


VIEWS = {name: View(name) for name in NAMES}
