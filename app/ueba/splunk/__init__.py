"""The Splunk adapter: search commands, alert actions and the state of the scheduled searches."""

APP = "ueba"
