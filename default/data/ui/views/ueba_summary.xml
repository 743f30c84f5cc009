<dashboard version="2" theme="light">
  <label>Summary</label>
  <description>The period's cases: how they ended, how long that took, and which signals waste time.</description>
  <definition><![CDATA[
{
  "title": "Summary",
  "description": "The period's cases: how they ended, how long that took, and which signals waste time.",
  "inputs": {
    "data": {
      "type": "input.dropdown",
      "title": "Data",
      "options": {
        "token": "data",
        "defaultValue": "live",
        "items": [{"label": "Live", "value": "live"}, {"label": "Demo (simulated)", "value": "demo"}]
      }
    },
    "period": {
      "type": "input.timerange",
      "title": "Period",
      "options": {"token": "period", "defaultValue": "-30d@d,now"}
    }
  },
  "defaults": {
    "dataSources": {
      "ds.search": {"options": {"queryParameters": {"earliest": "$period.earliest$", "latest": "$period.latest$"}}}
    }
  },
  "dataSources": {
    "figures": {
      "type": "ds.search",
      "name": "Figures",
      "options": {
        "query": "`ueba_case_rows($data$)` | uebaqueue action=summary | table section name value harmless real"
      }
    },
    "cases": {
      "type": "ds.chain",
      "name": "Cases",
      "options": {
        "extend": "figures",
        "query": "| where section=\"cases\"\n| eval Status=case(name=\"all\", \"In all\", name=\"high\", \"Of high severity\", name=\"open\", \"Open\", name=\"in_progress\", \"In progress\", name=\"closed\", \"Closed\"), Cases=value | table Status Cases"
      }
    },
    "outcomes": {
      "type": "ds.chain",
      "name": "Outcomes",
      "options": {
        "extend": "figures",
        "query": "| where section=\"outcomes\" | eval verdict=name\n| eval Verdict=coalesce(`ueba_verdict_label`, \"Closed without a verdict\"), Cases=value | table Verdict Cases"
      }
    },
    "waits": {
      "type": "ds.chain",
      "name": "Time to close",
      "options": {
        "extend": "figures",
        "query": "| where section=\"seconds_to_close\" AND isnotnull(tonumber(value))\n| eval \"From the first alert\"=if(name=\"median\", \"Median\", \"Longest\"), Hours=round(value/3600, 1) | table \"From the first alert\" Hours"
      }
    },
    "signals": {
      "type": "ds.chain",
      "name": "Noisiest signals",
      "options": {
        "extend": "figures",
        "query": "| where section=\"signals\"\n| eval \"Leading signal\"=name, Cases=value, \"Judged harmless\"=harmless, \"Judged real\"=real\n| table \"Leading signal\" Cases \"Judged harmless\" \"Judged real\""
      }
    }
  },
  "visualizations": {
    "cases": {
      "type": "splunk.table",
      "title": "Cases",
      "dataSources": {"primary": "cases"},
      "options": {"count": 10, "showInternalFields": false}
    },
    "outcomes": {
      "type": "splunk.table",
      "title": "Outcomes",
      "dataSources": {"primary": "outcomes"},
      "options": {"count": 10, "showInternalFields": false}
    },
    "waits": {
      "type": "splunk.table",
      "title": "Time to close",
      "dataSources": {"primary": "waits"},
      "options": {"count": 10, "showInternalFields": false},
      "description": "Empty until a case is closed."
    },
    "signals": {
      "type": "splunk.table",
      "title": "Noisiest signals",
      "dataSources": {"primary": "signals"},
      "options": {"count": 10, "showInternalFields": false}
    }
  },
  "layout": {
    "type": "grid",
    "options": {"width": 1440},
    "globalInputs": ["data", "period"],
    "structure": [
      {"item": "cases", "type": "block", "position": {"x": 0, "y": 0, "w": 480, "h": 290}},
      {"item": "outcomes", "type": "block", "position": {"x": 480, "y": 0, "w": 480, "h": 290}},
      {"item": "waits", "type": "block", "position": {"x": 960, "y": 0, "w": 480, "h": 290}},
      {"item": "signals", "type": "block", "position": {"x": 0, "y": 290, "w": 1440, "h": 460}}
    ]
  }
}
  ]]></definition>
</dashboard>
