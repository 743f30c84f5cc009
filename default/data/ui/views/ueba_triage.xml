<dashboard version="2" theme="light">
  <label>Triage</label>
  <description>Cases, worst first. Click one, then its verdict.</description>
  <definition><![CDATA[
{
  "title": "Triage",
  "description": "Cases, worst first. Click one, then its verdict.",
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
    },
    "show": {
      "type": "input.dropdown",
      "title": "Show",
      "options": {
        "token": "show",
        "defaultValue": "open",
        "items": [{"label": "Open cases", "value": "open"}, {"label": "All cases", "value": "all"}]
      }
    },
    "notes": {
      "type": "input.text",
      "title": "Note to keep with the verdict",
      "options": {"token": "notes", "defaultValue": "-"}
    }
  },
  "defaults": {
    "dataSources": {
      "ds.search": {"options": {"queryParameters": {"earliest": "$period.earliest$", "latest": "$period.latest$"}}}
    },
    "tokens": {
      "Give": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Undo": {"job.done": {"value": "false"}, "job.status": {"value": "none"}}
    }
  },
  "dataSources": {
    "unready": {
      "type": "ds.search",
      "name": "Nothing scored",
      "options": {
        "query": "`ueba_score_revisions($data$)` | head 1 | stats count | where count=0\n| eval Next=\"Nothing was scored in this period. Open Health and set-up to name your sources or load the demo.\"\n| table Next"
      }
    },
    "totals": {
      "type": "ds.search",
      "name": "Totals",
      "options": {
        "query": "`ueba_cases($data$)`\n| eval _after=$Give:job.done|s$.$Undo:job.done|s$\n| eval open=if(isnull(verdict), user, null()), high=if(ueba_severity=\"high\", open, null())\n| stats count(open) as open count(high) as high dc(open) as entities count(verdict) as judged"
      }
    },
    "queue": {
      "type": "ds.search",
      "name": "Queue",
      "options": {
        "query": "`ueba_cases($data$)`\n| eval _after=$Give:job.done|s$.$Undo:job.done|s$\n| where isnull(verdict) OR $show|s$=\"all\"\n| sort 0 -ueba_score, -_time\n| eval Severity=ueba_severity, Entity=user, Score=`ueba_short_score`, From=strftime(_time, \"%Y-%m-%d %H:%M\"), _id=ueba_id\n| eval Reason=mvappend(ueba_reason, \"Verdict: \".`ueba_verdict_label`)\n| table Severity Entity Score From Reason _id"
      }
    },
    "alert": {
      "type": "ds.search",
      "name": "Alert",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest`\n| eval Alert=mvappend(user.\", from \".strftime(_time, \"%Y-%m-%d %H:%M\").\", score \".`ueba_short_score`, ueba_reason, \"To check: \".ueba_check, \"ATT&CK: \".ueba_technique, \"Under 0.70 with: \".ueba_counterfactual), _user=user\n| table Alert _user",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "why": {
      "type": "ds.search",
      "name": "Contributors",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest` | `ueba_contributors`\n| table Feature Observed Expected Peers _events _written",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "members": {
      "type": "ds.search",
      "name": "Members",
      "options": {
        "query": "`ueba_score_revisions($data$)` ueba_severity IN (medium, high) | `ueba_newest`\n| eval chosen=if(ueba_id=$alert|s$, 1, 0) | eventstats max(chosen) as chosen by ueba_case | where chosen=1\n| sort 0 -ueba_score\n| eval Entity=user, Score=`ueba_short_score`, From=strftime(_time, \"%Y-%m-%d %H:%M\"), Reason=ueba_reason, _user=user\n| table Entity Score From Reason _user",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "choices": {
      "type": "ds.search",
      "name": "Choices",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest`\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval verdict=split(\"true_positive fp_behaviour_change fp_known_exception benign\", \" \") | mvexpand verdict | table ueba_id verdict\n| eval Verdict=`ueba_verdict_label`, Effect=case(verdict=\"true_positive\", \"Keeps it out of the baseline\", verdict=\"fp_behaviour_change\", \"Learns it as normal for them\", verdict=\"fp_known_exception\", \"Accepts this much for 30 days\", verdict=\"benign\", \"Closes it, and changes nothing\")\n| uebakey | eval _id=ueba_id, _verdict=verdict, _notes=$notes|s$, _key=ueba_key\n| table Verdict Effect _id _verdict _notes _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "standing": {
      "type": "ds.search",
      "name": "Standing verdict",
      "options": {
        "query": "| uebalist show=verdicts data=$data$ | where ueba_id=$alert|s$ | uebakey\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval Verdict=mvappend(`ueba_verdict_label`.\", by \".who.\" on \".strftime(when, \"%Y-%m-%d %H:%M\"), if(notes=\"-\", null(), notes)), _id=id, _key=ueba_key\n| table Verdict _id _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "give": {
      "type": "ds.search",
      "name": "Give",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$give_id|s$ | `ueba_newest`\n| uebaclick id=$give_id|s$ verdict=$give_verdict|s$ notes=$give_notes|s$ once=$give_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "give_failed": {
      "type": "ds.search",
      "name": "Give failed",
      "options": {
        "query": "| makeresults | where $Give:job.failed|s$=\"true\"\n| eval Problem=\"The verdict was not recorded. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "undo_failed": {
      "type": "ds.search",
      "name": "Undo failed",
      "options": {
        "query": "| makeresults | where $Undo:job.failed|s$=\"true\"\n| eval Problem=\"The verdict was not undone. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "undo": {
      "type": "ds.search",
      "name": "Undo",
      "options": {
        "query": "| uebaclick action=undo data=$data$ id=$undo_id|s$ once=$undo_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    }
  },
  "visualizations": {
    "unready": {
      "type": "splunk.table",
      "dataSources": {"primary": "unready"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [{"type": "drilldown.customUrl", "options": {"url": "/app/ueba/ueba_health", "newTab": true}}]
    },
    "open": {
      "type": "splunk.singlevalue",
      "title": "Open cases",
      "dataSources": {"primary": "totals"},
      "options": {
        "majorValue": "> primary | seriesByName('open') | lastPoint()",
        "trendDisplay": "off",
        "sparklineDisplay": "off",
        "majorFontSize": 32
      }
    },
    "high": {
      "type": "splunk.singlevalue",
      "title": "Open and high",
      "dataSources": {"primary": "totals"},
      "options": {
        "majorValue": "> primary | seriesByName('high') | lastPoint()",
        "trendDisplay": "off",
        "sparklineDisplay": "off",
        "majorFontSize": 32,
        "majorColor": "#c43d3d"
      }
    },
    "entities": {
      "type": "splunk.singlevalue",
      "title": "Entities with open cases",
      "dataSources": {"primary": "totals"},
      "options": {
        "majorValue": "> primary | seriesByName('entities') | lastPoint()",
        "trendDisplay": "off",
        "sparklineDisplay": "off",
        "majorFontSize": 32
      }
    },
    "judged": {
      "type": "splunk.singlevalue",
      "title": "Judged",
      "dataSources": {"primary": "totals"},
      "options": {
        "majorValue": "> primary | seriesByName('judged') | lastPoint()",
        "trendDisplay": "off",
        "sparklineDisplay": "off",
        "majorFontSize": 32
      }
    },
    "queue": {
      "type": "splunk.table",
      "title": "Queue",
      "description": "Each case's latest alert, worst case first. Click one for its members and its verdict.",
      "dataSources": {"primary": "queue"},
      "options": {
        "count": 10,
        "showInternalFields": false,
        "columnFormat": {
          "Severity": {"width": 85},
          "Entity": {"width": 130},
          "Score": {"rowBackgroundColors": "> table | seriesByName('Score') | rangeValue(severity)", "width": 80},
          "From": {"width": 100},
          "Reason": {"width": 500, "rowColors": "> table | seriesByName('Reason') | pick(ink)"}
        }
      },
      "context": {
        "severity": [
          {"to": 0.7, "value": "transparent"},
          {"from": 0.7, "to": 0.85, "value": "#fbe3bd"},
          {"from": 0.85, "value": "#f5bcbc"}
        ],
        "ink": ["#3c444d"]
      },
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {"tokens": [{"token": "alert", "key": "row._id.value"}, {"token": "notes", "value": "-"}]}
        }
      ]
    },
    "alert": {
      "type": "splunk.table",
      "title": "Selected alert",
      "description": "Click for the entity's history.",
      "dataSources": {"primary": "alert"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "headerVisibility": "none",
        "columnFormat": {"Alert": {"rowColors": "> table | seriesByName('Alert') | pick(ink)"}}
      },
      "context": {"ink": ["#3c444d"]},
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {"url": "/app/ueba/ueba_entity?form.data=$data|u$&form.user=$row._user.value|u$", "newTab": true}
        }
      ]
    },
    "members": {
      "type": "splunk.table",
      "title": "Members of the selected case",
      "description": "Click for an entity's history.",
      "dataSources": {"primary": "members"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false},
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {"url": "/app/ueba/ueba_entity?form.data=$data|u$&form.user=$row._user.value|u$", "newTab": true}
        }
      ]
    },
    "choices": {
      "type": "splunk.table",
      "title": "Give a verdict",
      "dataSources": {"primary": "choices"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "headerVisibility": "none",
        "columnFormat": {"Effect": {"rowColors": "> table | seriesByName('Effect') | pick(ink)"}}
      },
      "context": {"ink": ["#3c444d"]},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "give_id", "key": "row._id.value"},
              {"token": "give_verdict", "key": "row._verdict.value"},
              {"token": "give_notes", "key": "row._notes.value"},
              {"token": "give_key", "key": "row._key.value"}
            ]
          }
        }
      ]
    },
    "standing": {
      "type": "splunk.table",
      "title": "Standing verdict: click to undo",
      "dataSources": {"primary": "standing"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [{"token": "undo_id", "key": "row._id.value"}, {"token": "undo_key", "key": "row._key.value"}]
          }
        }
      ]
    },
    "why": {
      "type": "splunk.table",
      "title": "Contributors",
      "description": "Click for the raw events.",
      "dataSources": {"primary": "why"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "columnFormat": {
          "Feature": {"width": 150},
          "Observed": {"width": 105},
          "Expected": {"width": 105},
          "Peers": {"width": 130}
        }
      },
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {
            "url": "/app/ueba/search?q=$row._events.value|u$&earliest=0&latest=$row._written.value|u$",
            "newTab": true
          }
        }
      ]
    },
    "give_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "give_failed"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "headerVisibility": "none",
        "columnFormat": {"Problem": {"rowBackgroundColors": ["#f5bcbc"]}}
      },
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {
            "url": "/app/ueba/search?earliest=0&q=%60ueba_alert_revisions%28$data|u$%29%60%20ueba_id%3D$give_id|s|u$%20%7C%20%60ueba_newest%60%20%7C%20uebafeedback%20id%3D$give_id|s|u$%20verdict%3D$give_verdict|s|u$%20notes%3D$give_notes|s|u$%20once%3D$give_key|s|u$",
            "newTab": true
          }
        }
      ]
    },
    "undo_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "undo_failed"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "headerVisibility": "none",
        "columnFormat": {"Problem": {"rowBackgroundColors": ["#f5bcbc"]}}
      },
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebafeedback%20action%3Dundo%20data%3D$data|u$%20id%3D$undo_id|s|u$%20once%3D$undo_key|s|u$",
            "newTab": true
          }
        }
      ]
    }
  },
  "layout": {
    "type": "grid",
    "options": {"width": 1440},
    "globalInputs": ["data", "period", "show", "notes"],
    "structure": [
      {"item": "unready", "type": "block", "position": {"x": 0, "y": 0, "w": 1440, "h": 70}},
      {"item": "open", "type": "block", "position": {"x": 0, "y": 70, "w": 360, "h": 90}},
      {"item": "high", "type": "block", "position": {"x": 360, "y": 70, "w": 360, "h": 90}},
      {"item": "entities", "type": "block", "position": {"x": 720, "y": 70, "w": 360, "h": 90}},
      {"item": "judged", "type": "block", "position": {"x": 1080, "y": 70, "w": 360, "h": 90}},
      {"item": "queue", "type": "block", "position": {"x": 0, "y": 160, "w": 920, "h": 980}},
      {"item": "alert", "type": "block", "position": {"x": 920, "y": 160, "w": 520, "h": 260}},
      {"item": "choices", "type": "block", "position": {"x": 920, "y": 420, "w": 520, "h": 200}},
      {"item": "give_failed", "type": "block", "position": {"x": 920, "y": 620, "w": 520, "h": 70}},
      {"item": "undo_failed", "type": "block", "position": {"x": 920, "y": 690, "w": 520, "h": 70}},
      {"item": "standing", "type": "block", "position": {"x": 920, "y": 760, "w": 520, "h": 110}},
      {"item": "why", "type": "block", "position": {"x": 920, "y": 870, "w": 520, "h": 270}},
      {"item": "members", "type": "block", "position": {"x": 0, "y": 1140, "w": 1440, "h": 420}}
    ]
  }
}
  ]]></definition>
</dashboard>
