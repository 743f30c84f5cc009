"""Tuning rules, from the search bar."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ueba.options import RULE, TEXT, Option, one_of
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.search import JUDGE, MANAGE
from ueba.splunk.site import name_in_rows

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.alerts.rules import Rule

_SHOWN = ("_time", "user", "ueba_score", "ueba_reason", "ueba_case", "ueba_id")


class TuningRules(Buffered):
    """Accepts a value, a network or a signal for a user, a group or everyone, until the rule expires.

    preview and add take alerts from the search, and give those that the rule would have removed. list and remove start
    the search. Changing a rule needs the role ueba_admin, and previewing one ueba_analyst.
    """

    OPTIONS = (
        Option("action", one_of("preview", "add", "list", "remove"), "What to do.", "preview"),
        *RULE,
        Option("id", TEXT, "The rule to remove."),
        Option("data", one_of("live", "demo"), "Whose rules.", "live"),
    )
    EXAMPLE = '`ueba_alerts(live)` | uebarules value="process=backup.exe" group=it reason="The new backup agent"'

    @property
    def generates(self) -> bool:
        return self.options["action"] in ("list", "remove")

    def start(self) -> None:
        if self.options["action"] in ("add", "remove"):
            self.search.require(MANAGE, "change a rule")
        else:
            self.search.require(JUDGE, "see rules")

    def process(self, rows: pa.Table) -> pa.Table:
        from ueba.alerts.listing import removed_by
        from ueba.alerts.rules import Rule, Rules
        from ueba.privacy import row_value

        data, user, value = (self.options[name] for name in ("data", "user", "value"))
        as_in_rows = {
            "user": user and name_in_rows(self.search, user, data),
            "value": value and row_value(self.search.store_for(data), value),
        }
        rule = Rule.of_options({**self.options, **as_in_rows}, self.search.caller)
        removed = removed_by(rule, rows)
        self.notes.say(f"Alerts that accepting {rule.accepts} for {rule.people} would have removed: {len(removed):,}")
        if self.options["action"] == "add":
            Rules(self.search.store_for(data)).save(rule)
            self.notes.say(f"The rule is saved as {rule.id}")
        return removed.select([name for name in _SHOWN if name in removed.column_names])

    def process_nothing(self) -> pa.Table:
        return self.process(table_of([]))

    def generate(self) -> pa.Table:
        from ueba.alerts.cases import removed_in
        from ueba.alerts.rules import Rules

        store = self.search.store_for(self.options["data"])
        if self.options["action"] == "remove":
            return table_of(
                [{"message": "Removed.", **_row(Rules(store).remove(self.given("id"), self.search.caller))}]
            )
        removed = removed_in(store)
        return table_of({**_row(rule), "removed": removed.get(rule.id, 0)} for rule in Rules(store).all())


def _row(rule: Rule) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in ("id", "accepts", "people", "expires", "owner", "reason")}
