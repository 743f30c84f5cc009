<dashboard version="2" theme="light">
  <label>Triage</label>
  <description>Cases, worst first. Click one, then open it or give its verdict.</description>
  <definition><![CDATA[
{
  "title": "Triage",
  "description": "Cases, worst first. Click one, then open it or give its verdict.",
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
    "words": {"type": "input.text", "title": "Search, or an owner", "options": {"token": "words"}},
    "page": {"type": "input.number", "title": "Page", "options": {"token": "page", "defaultValue": 1, "min": 1}},
    "notes": {"type": "input.text", "title": "Note to keep with the verdict", "options": {"token": "notes"}}
  },
  "defaults": {
    "dataSources": {
      "ds.search": {"options": {"queryParameters": {"earliest": "$period.earliest$", "latest": "$period.latest$"}}}
    },
    "tokens": {
      "default": {"words": {"value": ""}, "notes": {"value": ""}, "give_notes": {"value": ""}},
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
    "queue": {
      "type": "ds.search",
      "name": "Queue",
      "options": {
        "query": "`ueba_case_rows($data$)` | uebaqueue search=$words|s$\n| eval _after=$Give:job.done|s$.$Undo:job.done|s$\n| where status!=\"closed\" OR $show|s$=\"all\"\n| streamstats count as place | eventstats count as cases\n| where floor((place-1)/6)=min(tonumber($page|s$)-1, floor((cases-1)/6))\n| eval Case=mvappend(user, strftime(_time, \"%Y-%m-%d %H:%M\"), place.\" of \".cases), Score=`ueba_short_score`, Status=mvappend(case(status=\"open\", \"Open\", status=\"in_progress\", \"In progress\", status=\"closed\", \"Closed\"), if(owner=\"\", null(), owner))\n| eval Reason=mvappend(ueba_reason, \"Verdict: \".`ueba_verdict_label`), _id=ueba_id\n| nomv Case | nomv Status | nomv Reason | table Case Score Status Reason _id"
      }
    },
    "alert": {
      "type": "ds.search",
      "name": "Alert",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest`\n| eval Alert=mvappend(user.\", from \".strftime(_time, \"%Y-%m-%d %H:%M\").\", score \".`ueba_short_score`, ueba_reason, \"To check: \".ueba_check, \"ATT&CK: \".ueba_technique, \"Under 0.70 with: \".ueba_counterfactual), _case=coalesce(ueba_case, ueba_episode)\n| nomv Alert | table Alert _case",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "why": {
      "type": "ds.search",
      "name": "Contributors",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest` | `ueba_contributors`\n| eval _events=if(source=\"ueba:demo\", \"| uebademo | search\", \"`ueba_events`\"), _model=mvindex(split(ueba_model, \":\"), 0), _user=user, _at=_time, _why=\"The events of the row \".ueba_id\n| table Feature Observed Expected Peers _events _model _user _at _why _written",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "choices": {
      "type": "ds.search",
      "name": "Choices",
      "options": {
        "query": "`ueba_alert_revisions($data$)` ueba_id=$alert|s$ | `ueba_newest`\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval verdict=split(\"true_positive fp_behaviour_change fp_known_exception benign\", \" \") | mvexpand verdict | table verdict\n| eval Verdict=`ueba_verdict_label`, Effect=case(verdict=\"true_positive\", \"Keeps it out of the baseline\", verdict=\"fp_behaviour_change\", \"Learns it as normal for them\", verdict=\"fp_known_exception\", \"Accepts this much for 30 days\", verdict=\"benign\", \"Closes it, and changes nothing\")\n| uebakey | eval _verdict=verdict, _key=ueba_key\n| table Verdict Effect _verdict _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "standing": {
      "type": "ds.search",
      "name": "Standing verdict",
      "options": {
        "query": "| uebalist show=verdicts data=$data$ | where ueba_id=$alert|s$ | uebakey\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval Verdict=mvappend(`ueba_verdict_label`.\", by \".who.\" on \".strftime(when, \"%Y-%m-%d %H:%M\"), notes), _id=id, _key=ueba_key\n| nomv Verdict | table Verdict _id _key",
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
        "query": "| makeresults | where $Give:job.failed|s$=\"true\"\n| eval Problem=\"The verdict was not recorded. Click to try again in Search, which gives the cause. \".$give_notes|s$ | table Problem",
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
    },
    "undo_failed": {
      "type": "ds.search",
      "name": "Undo failed",
      "options": {
        "query": "| makeresults | where $Undo:job.failed|s$=\"true\"\n| eval Problem=\"The verdict was not undone. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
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
    "queue": {
      "type": "splunk.table",
      "title": "Queue",
      "description": "Six cases a page. Turn the page above.",
      "dataSources": {"primary": "queue"},
      "options": {
        "count": 10,
        "showInternalFields": false,
        "columnFormat": {
          "Case": {"width": 135},
          "Status": {"width": 95, "rowColors": "> table | seriesByName('Status') | pick(ink)"},
          "Reason": {"width": 400, "rowColors": "> table | seriesByName('Reason') | pick(ink)"},
          "Score": {"rowBackgroundColors": "> table | seriesByName('Score') | rangeValue(severity)"}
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
          "options": {"tokens": [{"token": "alert", "key": "row._id.value"}, {"token": "notes", "value": ""}]}
        }
      ]
    },
    "alert": {
      "type": "splunk.table",
      "title": "Selected alert",
      "description": "Click to open its case: the story, the timeline and the hand-over.",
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
          "options": {"url": "/app/ueba/ueba_case?form.data=$data|u$&form.case=$row._case.value|u$", "newTab": true}
        }
      ]
    },
    "why": {
      "type": "splunk.table",
      "title": "Contributors",
      "description": "Click one for its own events.",
      "dataSources": {"primary": "why"},
      "hideWhenNoData": true,
      "options": {
        "count": 10,
        "showInternalFields": false,
        "columnFormat": {
          "Feature": {"width": 176},
          "Observed": {"width": 106, "rowColors": "> table | seriesByName('Observed') | pick(ink)"},
          "Expected": {"width": 104, "rowColors": "> table | seriesByName('Expected') | pick(ink)"},
          "Peers": {"width": 120, "rowColors": "> table | seriesByName('Peers') | pick(ink)"}
        }
      },
      "context": {"ink": ["#3c444d"]},
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {
            "url": "/app/ueba/search?earliest=0&latest=$row._written.value|u$&q=$row._events.value|u$%20%5B%7C%20uebascope%20model%3D$row._model.value|s|u$%20user%3D$row._user.value|s|u$%20at%3D$row._at.value|s|u$%20why%3D$row._why.value|s|u$%20%7C%20eval%20search%3Dif%28$row._model.value|s|u$%3D%22demo%22%2C%20replace%28search%2C%20%22%5Eearliest%3D%28%5Cd%2B%29%20latest%3D%28%5Cd%2B%29%22%2C%20%22_time%3E%3D%5C1%20_time%3C%5C2%22%29%2C%20search%29%20%7C%20require%5D%20%7C%20uebatimeline%20model%3D$row._model.value|s|u$%20user%3D$row._user.value|s|u$%20at%3D$row._at.value|s|u$%20why%3D$row._why.value|s|u$%20signal%3D$row.Feature.value|s|u$%20fold%3Dnone",
            "newTab": true
          }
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
              {"token": "give_id", "value": "$alert$"},
              {"token": "give_verdict", "key": "row._verdict.value"},
              {"token": "give_notes", "value": "$notes$"},
              {"token": "give_key", "key": "row._key.value"},
              {"token": "notes", "value": ""}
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
    "globalInputs": ["data", "period", "show", "words", "page"],
    "structure": [
      {"item": "unready", "type": "block", "position": {"x": 0, "y": 0, "w": 1440, "h": 70}},
      {"item": "give_failed", "type": "block", "position": {"x": 0, "y": 70, "w": 1440, "h": 70}},
      {"item": "undo_failed", "type": "block", "position": {"x": 0, "y": 140, "w": 1440, "h": 70}},
      {"item": "queue", "type": "block", "position": {"x": 0, "y": 210, "w": 860, "h": 1080}},
      {"item": "alert", "type": "block", "position": {"x": 860, "y": 210, "w": 580, "h": 320}},
      {"item": "notes", "type": "input", "position": {"x": 860, "y": 530, "w": 580, "h": 90}},
      {"item": "choices", "type": "block", "position": {"x": 860, "y": 620, "w": 580, "h": 200}},
      {"item": "standing", "type": "block", "position": {"x": 860, "y": 820, "w": 580, "h": 120}},
      {"item": "why", "type": "block", "position": {"x": 860, "y": 940, "w": 580, "h": 350}}
    ]
  }
}
  ]]></definition>
</dashboard>
