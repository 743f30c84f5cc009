"""The options that describe a site. Declaring them imports nothing heavy, so help is quick."""

from ueba.options import NAMES, SIGNALS, SWITCH, TEXT, ZONE, Option, one_of

LOOKUPS = ("people", "networks", "sensitivity", "threats")  # the options that are one table each
MASK = Option("mask", SWITCH, "Put pseudonyms in place of names, and of the values that may hold one.")
SITE_OPTIONS = (
    Option("people", TEXT, "A table of users, with their groups and aliases."),
    Option("domains", NAMES, "Your own Windows and mail domains, such as CORP,corp.example."),
    Option("tz", ZONE, "The time zone of users who have none in the table of people. The default is UTC."),
    Option("source_tz", ZONE, "The time zone of times that are written without one. The default is UTC."),
    SIGNALS,
    Option("networks", TEXT, "A table of known networks and VPN exits."),
    Option("sensitivity", TEXT, "A table of systems, with their sensitivity from 1 to 5."),
    Option("threats", TEXT, "A table of addresses and countries to distrust."),
    Option("misp", TEXT, "A MISP server to fetch threats from. Its key is read from MISP_KEY."),
    Option("geoip", TEXT, "An MMDB file that locates addresses."),
    Option("mappings", TEXT, "Your own source mappings: a .toml file, a table, or a folder of them."),
    Option("dates", one_of("dmy", "mdy"), "Whether 03/04/2026 has the day or the month first."),
    Option("entities", one_of("people", "all"), "With all, hosts are modelled too, from their own accounts.", "people"),
    MASK,
)
