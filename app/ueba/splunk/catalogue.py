"""Every search command. After a change here or to a command's options, run `python -m ueba.splunk.generate`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ueba.splunk.command import Command


class Entry(NamedTuple):
    name: str
    place: str  # module:class, within ueba.splunk
    fits_models: bool = False  # Needs ctypes, and so perhaps another interpreter.
    is_risky: bool = False  # Splunk asks before it runs a link that holds the command. Any that can change things is.

    def load(self) -> type[Command]:
        module, name = self.place.split(":")
        return getattr(import_module(f"ueba.splunk.{module}"), name)


COMMANDS = {
    entry.name: entry
    for entry in (
        Entry("uebafeatures", "features:Features"),
        Entry("uebatrain", "steps:Train", fits_models=True, is_risky=True),
        Entry("uebascore", "steps:Score", is_risky=True),
        Entry("uebaexplain", "steps:Explain"),
        Entry("uebainspect", "steps:Inspect"),
        Entry("uebafeedback", "feedback:Verdicts", is_risky=True),
        Entry("uebacases", "cases:Cases", is_risky=True),
        Entry("uebascope", "timeline:Scope"),
        Entry("uebatimeline", "timeline:Timeline"),
        Entry("uebawatch", "watch:Watch", is_risky=True),
        Entry("uebarules", "rules:TuningRules", is_risky=True),
        Entry("uebamodels", "models:Models", is_risky=True),
        Entry("uebahealth", "health:Health"),
        Entry("uebademo", "demo:Demo"),
        Entry("uebainsights", "insights:Insights", fits_models=True),
        Entry("uebasetup", "setup:Setup", is_risky=True),
        Entry("uebasite", "site_tables:SiteTables", is_risky=True),
        Entry("uebaprivacy", "privacy:Settings", is_risky=True),
        Entry("uebareveal", "privacy:Reveal", is_risky=True),
        Entry("uebaaudit", "privacy:AuditTrail"),
        Entry("uebaexclude", "privacy:Exclude", is_risky=True),
        Entry("uebaerase", "privacy:Erase", is_risky=True),
        Entry("uebadue", "schedule:Due"),
        Entry("uebapack", "storing:Pack"),
        Entry("uebadone", "storing:Done"),
        Entry("uebaverify", "produced:Verify"),
        Entry("uebalist", "clicks:Listing"),
        Entry("uebaqueue", "cases:CaseQueue"),
        Entry("uebakey", "clicks:Keys"),
        Entry("uebaclick", "clicks:Click"),
        Entry("uebacaseclick", "clicks:CaseClick"),
        Entry("uebawatchclick", "clicks:WatchClick"),
    )
}
ALERT_ACTIONS = ("ueba_slack", "ueba_pagerduty", "ueba_webhook")
