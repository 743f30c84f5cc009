"""The options of the privacy commands. Declaring them imports nothing heavy."""

from dataclasses import replace

from ueba.events.options import SITE_OPTIONS
from ueba.options import NAMES, TEXT, Option, one_of, whole_number

WHY = Option("why", TEXT, "The reason, for the audit trail.")
REASON = replace(WHY, required=True)
ALIASES = Option("aliases", NAMES, "Their other accounts, addresses and names, if the table of people lacks them.")
CASES = Option("cases", NAMES, "The ids of their own cases that have notes, and neither a verdict nor a checkpoint.")
PERSON = tuple(option for option in SITE_OPTIONS if option.name in ("people", "domains"))
POLICY = (
    Option("masking", one_of("on", "off"), "Whether the store refuses to train on real names. --mask turns it on."),
    Option("clear", NAMES, "Fields that masking leaves as they are, such as process,url_domain; or none."),
    Option("retention", whole_number(0, 36_500), "The days after which what is kept of people goes. 0 is no limit."),
    Option("audit_retention", whole_number(0, 36_500), "The same for the audit trail."),
)
