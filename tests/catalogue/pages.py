"""Writes docs/catalogue.md and docs/coverage.md from the signals and the mappings: python -m tests.catalogue.pages"""

import re
from pathlib import Path

import tomli

from ueba.events.coverage import catalogued, lacking, offers_of
from ueba.events.site import Site
from ueba.signals.choice import Supply, choose_signals
from ueba.signals.sentences import plural

ROOT = Path(__file__).parents[2]
AREAS = {
    "sign_in": "Passwords and second factors",
    "sessions": "Sessions and places",
    "time": "Dormant and former accounts",
    "directory": "Directories, hosts and rights",
    "mail_and_files": "Mail and files",
    "cloud": "Clouds and clusters",
}
MADE = "<!-- Written by `python -m tests.catalogue.pages`. -->"
CATALOGUE = f"""# The catalogue of signals

{MADE}

None of these is a fixed rule. Each is set against the user's own past and the company's, so an admin's daily work
stays quiet, and what is rare for both alerts the first time. [signals.md](signals.md) has the general signals and says
how to change these, and [coverage.md](coverage.md) which sources feed them. In the reasons, N is a number, and … stands
for the specifics.
"""
COVERAGE = f"""# Sources and their coverage

{MADE}

`ueba inspect` and `uebainspect` say which signals your own events feed.
[sources.md](sources.md) says how events are read.
"""


def _link(technique):
    return f"[{technique}](https://attack.mitre.org/techniques/{technique.replace('.', '/')}/)"


def _sentence(signal, fields):
    def number(slot):
        return "N" + (f" {slot[1] if slot[1] == 'times' else plural(slot[1])}" if slot[1] else "")

    verb = fields[signal.field].verb if signal.field else ""
    return re.sub(r"\{count(?::([^}]*))?\}", number, signal.reason).replace("{values}", "…").replace("{verb}", verb)


def catalogue(declared):
    signals, lines = choose_signals("event", declared, Supply((), (), declared.fields)), [CATALOGUE]
    for file, title in AREAS.items():
        names = tomli.loads((ROOT / f"app/ueba/signals/catalogue/{file}.toml").read_text(encoding="utf-8"))
        lines += [
            f"## {title}",
            "",
            "| Signal | Technique | Reason | What to check | False positives |",
            "|---" * 5 + "|",
        ]
        for name, table in ((name, catalogued(declared)[name]) for name in names if name in catalogued(declared)):
            label = f"`{name}`" + " (events only)" * ("levels" in table)
            reason = _sentence(signals[signals.column[name]], signals.fields)
            lines.append(
                f"| {label} | {_link(table['technique'])} | {reason} | {table['check']} | {table['false_positives']} |"
            )
        lines.append("")
    return "\n".join(lines)


def coverage(site):
    declared, forms, offers = site.declared, {}, {}
    for mapping in site.mappings:
        forms.setdefault(mapping.title, []).append(mapping.forms)
        offers.setdefault(mapping.title, []).extend(offers_of(mapping))
    lines = [COVERAGE, "## Sources", "", "| Source | Forms | Activities |", "|---|---|---|"]
    for title in sorted(offers, key=str.lower):
        activities = ", ".join(sorted({f"`{each}`" for offer in offers[title] for each in offer.values["activity"]}))
        lines.append(f"| {title} | {'; '.join(dict.fromkeys(filter(None, forms[title])))} | {activities or 'Any'} |")
    del offers[next(mapping.title for mapping in site.mappings if mapping.name == "canonical")]

    lines += ["", "## ATT&CK techniques", "", "| Technique | Signals | Sources that feed them |", "|---|---|---|"]
    by_technique = {}
    for name, table in catalogued(declared).items():
        by_technique.setdefault(table["technique"], []).append(name)
    for technique, names in sorted(by_technique.items()):
        fed = [title for title, own in offers.items() if any(not lacking(name, declared, own) for name in names)]
        sources = "All" if len(fed) == len(offers) else ", ".join(sorted(fed, key=str.lower))
        signals = ", ".join(f"`{name}`" for name in names)
        lines.append(f"| {_link(technique)} {declared.techniques[technique]['name']} | {signals} | {sources} |")
    return "\n".join([*lines, "", "Techniques and their names are those of MITRE ATT&CK®.", ""])


def pages():
    site = Site()
    return {ROOT / "docs/catalogue.md": catalogue(site.declared), ROOT / "docs/coverage.md": coverage(site)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
