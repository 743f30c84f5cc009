<dashboard version="2" theme="light">
  <label>Case</label>
  <description>One case, from its story to its verdict. Open it from Triage, or paste its id.</description>
  <definition><![CDATA[
{
  "title": "Case",
  "description": "One case, from its story to its verdict. Open it from Triage, or paste its id.",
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
    "case": {"type": "input.text", "title": "Case", "options": {"token": "case"}},
    "reason": {"type": "input.text", "title": "Why you look, for the audit trail", "options": {"token": "reason"}},
    "notes": {"type": "input.text", "title": "Note, kept with your next click here", "options": {"token": "notes"}},
    "owner": {"type": "input.text", "title": "New owner", "options": {"token": "owner"}}
  },
  "defaults": {
    "tokens": {
      "default": {
        "reason": {"value": ""},
        "notes": {"value": ""},
        "owner": {"value": ""},
        "hand_owner": {"value": ""},
        "note_notes": {"value": ""},
        "hand_notes": {"value": ""},
        "move_notes": {"value": ""},
        "give_notes": {"value": ""}
      },
      "Note": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Hand": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Move": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Give": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Undo": {"job.done": {"value": "false"}, "job.status": {"value": "none"}}
    }
  },
  "dataSources": {
    "story": {
      "type": "ds.search",
      "name": "Story",
      "options": {
        "query": "`ueba_case_rows($data$)` | uebaqueue case=$case|s$\n| eval _after=$Note:job.done|s$.$Hand:job.done|s$.$Move:job.done|s$.$Give:job.done|s$.$Undo:job.done|s$\n| eval Part=split(\"Case,Status,What happened,From where,Did it succeed,Who else,Techniques,Check next\", \",\") | mvexpand Part\n| eval Story=case(Part=\"Case\", user.\", \".ueba_severity.\", score \".`ueba_short_score`.\", last alert from \".strftime(_time, \"%Y-%m-%d %H:%M\"), Part=\"Status\", case(status=\"open\", \"Open\", status=\"in_progress\", \"In progress\", status=\"closed\", \"Closed\").coalesce(\" as \".lower(`ueba_verdict_label`), \"\").\", owned by \".coalesce(if(owner=\"\", null(), owner), \"nobody\"), Part=\"What happened\", ueba_reason, Part=\"From where\", origin, Part=\"Did it succeed\", outcome, Part=\"Who else\", others, Part=\"Techniques\", techniques, Part=\"Check next\", checks)\n| where Story!=\"\" | table Part Story",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "history": {
      "type": "ds.search",
      "name": "History",
      "options": {
        "query": "| uebaqueue action=history data=$data$ case=$case|s$\n| eval _after=$Note:job.done|s$.$Hand:job.done|s$.$Move:job.done|s$.$Give:job.done|s$.$Undo:job.done|s$\n| sort 0 -_time | eval When=strftime(_time, \"%Y-%m-%d %H:%M\"), What=mvappend(who.\" \".did, notes) | table When What",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "source": {
      "type": "ds.search",
      "name": "Source",
      "options": {
        "query": "`ueba_score_revisions($data$)` (ueba_case=$case|s$ OR ueba_episode=$case|s$) | sort 1 -ueba_level, -ueba_written\n| eval events=if(source=\"ueba:demo\", \"| uebademo | search\", \"`ueba_events`\"), until=if(source=\"ueba:demo\", ueba_written, \"now\"), model=mvindex(split(ueba_model, \":\"), 0), id=$case|s$\n| table events until model id",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "timeline": {
      "type": "ds.search",
      "name": "Timeline",
      "options": {
        "query": "$Source:result.events$ [| uebascope model=$Source:result.model|s$ case=$Source:result.id|s$ why=$reason|s$ | eval search=if($Source:result.model|s$=\"demo\", replace(search, \"^earliest=(\\d+) latest=(\\d+)\", \"_time>=\\1 _time<\\2\"), search) | require]\n| uebatimeline model=$Source:result.model|s$ case=$Source:result.id|s$ why=$reason|s$\n| eval When=strftime(_time, \"%Y-%m-%d %H:%M\"), Who=user, Session=session, Step=words, Unusual=mvappend(reason, usual)\n| table When Who Session Step Unusual",
        "queryParameters": {"earliest": "0", "latest": "$Source:result.until$"}
      }
    },
    "members": {
      "type": "ds.search",
      "name": "Members",
      "options": {
        "query": "`ueba_score_revisions($data$)` (ueba_case=$case|s$ OR ueba_episode=$case|s$) ueba_severity IN (medium, high) | `ueba_as_alerted`\n| sort 0 -ueba_score\n| eval Entity=user, Score=`ueba_short_score`, From=strftime(_time, \"%Y-%m-%d %H:%M\"), Reason=ueba_reason, _user=user\n| table Entity Score From Reason _user",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "why": {
      "type": "ds.search",
      "name": "Contributors",
      "options": {
        "query": "`ueba_alert_revisions($data$)` (ueba_case=$case|s$ OR ueba_episode=$case|s$) | `ueba_newest` | sort 1 -ueba_score | `ueba_contributors`\n| eval _events=if(source=\"ueba:demo\", \"| uebademo | search\", \"`ueba_events`\"), _model=mvindex(split(ueba_model, \":\"), 0), _user=user, _at=_time, _why=\"The events of the row \".ueba_id\n| table Feature Observed Expected Peers _events _model _user _at _why _written",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "add": {
      "type": "ds.search",
      "name": "Add",
      "options": {
        "query": "| makeresults | eval _after=$Note:job.status|s$.$case|s$\n| eval Do=\"Add the note\"\n| uebakey | eval _key=ueba_key | table Do _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "note": {
      "type": "ds.search",
      "name": "Note",
      "options": {
        "query": "| uebacaseclick action=update data=$note_data|s$ case=$note_case|s$ notes=$note_notes|s$ once=$note_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "note_failed": {
      "type": "ds.search",
      "name": "Note failed",
      "options": {
        "query": "| makeresults | where $Note:job.failed|s$=\"true\"\n| eval Problem=\"The note was not added. Click to try again in Search, which gives the cause. \".$note_notes|s$ | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "pass": {
      "type": "ds.search",
      "name": "Pass",
      "options": {
        "query": "| makeresults | eval _after=$Hand:job.status|s$.$case|s$\n| eval Do=\"Hand over\"\n| uebakey | eval _key=ueba_key | table Do _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "hand": {
      "type": "ds.search",
      "name": "Hand",
      "options": {
        "query": "| uebacaseclick action=update data=$hand_data|s$ case=$hand_case|s$ owner=$hand_owner|s$ notes=$hand_notes|s$ once=$hand_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "hand_failed": {
      "type": "ds.search",
      "name": "Hand failed",
      "options": {
        "query": "| makeresults | where $Hand:job.failed|s$=\"true\"\n| eval Problem=\"The case was not handed over. Click to try again in Search, which gives the cause. \".$hand_notes|s$ | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "statuses": {
      "type": "ds.search",
      "name": "Statuses",
      "options": {
        "query": "| makeresults | eval _after=$Move:job.status|s$.$case|s$\n| eval status=split(\"in_progress closed open\", \" \") | mvexpand status\n| eval Do=case(status=\"in_progress\", \"Start work\", status=\"closed\", \"Close without a verdict\", status=\"open\", \"Reopen\"), _status=status\n| uebakey | eval _key=ueba_key | table Do _status _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "move": {
      "type": "ds.search",
      "name": "Move",
      "options": {
        "query": "| uebacaseclick action=update data=$move_data|s$ case=$move_case|s$ status=$move_status|s$ notes=$move_notes|s$ once=$move_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "move_failed": {
      "type": "ds.search",
      "name": "Move failed",
      "options": {
        "query": "| makeresults | where $Move:job.failed|s$=\"true\"\n| eval Problem=\"The status was not changed. Click to try again in Search, which gives the cause. \".$move_notes|s$ | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "choices": {
      "type": "ds.search",
      "name": "Choices",
      "options": {
        "query": "`ueba_alert_revisions($data$)` (ueba_case=$case|s$ OR ueba_episode=$case|s$) | `ueba_newest` | sort 1 -_time\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval verdict=split(\"true_positive fp_behaviour_change fp_known_exception benign\", \" \") | mvexpand verdict | table ueba_id verdict\n| eval Verdict=`ueba_verdict_label`, Effect=case(verdict=\"true_positive\", \"Keeps it out of the baseline\", verdict=\"fp_behaviour_change\", \"Learns it as normal for them\", verdict=\"fp_known_exception\", \"Accepts this much for 30 days\", verdict=\"benign\", \"Closes it, and changes nothing\")\n| uebakey | eval _id=ueba_id, _verdict=verdict, _key=ueba_key\n| table Verdict Effect _id _verdict _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "standing": {
      "type": "ds.search",
      "name": "Standing verdict",
      "options": {
        "query": "| uebalist show=verdicts data=$data$ | where coalesce(case, ueba_id)=$case|s$ | uebakey\n| eval _after=$Give:job.status|s$.$Undo:job.status|s$\n| eval Verdict=mvappend(`ueba_verdict_label`.\", by \".who.\" on \".strftime(when, \"%Y-%m-%d %H:%M\"), notes), _id=id, _key=ueba_key\n| nomv Verdict | table Verdict _id _key",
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
    "story": {
      "type": "splunk.table",
      "title": "Story",
      "dataSources": {"primary": "story"},
      "options": {
        "count": 10,
        "showInternalFields": false,
        "headerVisibility": "none",
        "columnFormat": {"Story": {"width": 560}}
      }
    },
    "history": {
      "type": "splunk.table",
      "title": "History and notes",
      "description": "Newest first.",
      "dataSources": {"primary": "history"},
      "hideWhenNoData": true,
      "options": {"count": 3, "showInternalFields": false, "columnFormat": {"What": {"width": 800}}}
    },
    "timeline": {
      "type": "splunk.table",
      "title": "Timeline",
      "description": "Like events are folded into steps. If names are masked, it needs the role ueba_investigator and a reason above.",
      "dataSources": {"primary": "timeline"},
      "options": {
        "count": 100,
        "showInternalFields": false,
        "columnFormat": {
          "When": {"width": 135},
          "Who": {"width": 130},
          "Step": {"width": 380},
          "Unusual": {"width": 430, "rowColors": "> table | seriesByName('Unusual') | pick(alarm)"}
        }
      },
      "context": {"alarm": ["#a32a2a"]}
    },
    "members": {
      "type": "splunk.table",
      "title": "Members",
      "description": "Click for an entity's history.",
      "dataSources": {"primary": "members"},
      "options": {
        "count": 5,
        "showInternalFields": false,
        "columnFormat": {
          "Entity": {"width": 130},
          "From": {"width": 100, "rowColors": "> table | seriesByName('From') | pick(ink)"},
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
          "type": "drilldown.customUrl",
          "options": {"url": "/app/ueba/ueba_entity?form.data=$data|u$&form.user=$row._user.value|u$", "newTab": true}
        }
      ]
    },
    "why": {
      "type": "splunk.table",
      "title": "Contributors",
      "description": "Of the worst alert. Click one for its own events.",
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
    "add": {
      "type": "splunk.table",
      "dataSources": {"primary": "add"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "note_data", "value": "$data$"},
              {"token": "note_case", "value": "$case$"},
              {"token": "note_notes", "value": "$notes$"},
              {"token": "note_key", "key": "row._key.value"},
              {"token": "notes", "value": ""}
            ]
          }
        }
      ]
    },
    "note_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "note_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebacases%20action%3Dupdate%20data%3D$note_data|s|u$%20case%3D$note_case|s|u$%20notes%3D$note_notes|s|u$%20once%3D$note_key|s|u$",
            "newTab": true
          }
        }
      ]
    },
    "pass": {
      "type": "splunk.table",
      "dataSources": {"primary": "pass"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "hand_data", "value": "$data$"},
              {"token": "hand_case", "value": "$case$"},
              {"token": "hand_owner", "value": "$owner$"},
              {"token": "hand_notes", "value": "$notes$"},
              {"token": "hand_key", "key": "row._key.value"},
              {"token": "notes", "value": ""}
            ]
          }
        }
      ]
    },
    "hand_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "hand_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebacases%20action%3Dupdate%20data%3D$hand_data|s|u$%20case%3D$hand_case|s|u$%20owner%3D$hand_owner|s|u$%20notes%3D$hand_notes|s|u$%20once%3D$hand_key|s|u$",
            "newTab": true
          }
        }
      ]
    },
    "statuses": {
      "type": "splunk.table",
      "dataSources": {"primary": "statuses"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "move_data", "value": "$data$"},
              {"token": "move_case", "value": "$case$"},
              {"token": "move_status", "key": "row._status.value"},
              {"token": "move_notes", "value": "$notes$"},
              {"token": "move_key", "key": "row._key.value"},
              {"token": "notes", "value": ""}
            ]
          }
        }
      ]
    },
    "move_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "move_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebacases%20action%3Dupdate%20data%3D$move_data|s|u$%20case%3D$move_case|s|u$%20status%3D$move_status|s|u$%20notes%3D$move_notes|s|u$%20once%3D$move_key|s|u$",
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
              {"token": "give_id", "key": "row._id.value"},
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
    "globalInputs": ["data", "case", "reason"],
    "structure": [
      {"item": "note_failed", "type": "block", "position": {"x": 0, "y": 0, "w": 1440, "h": 70}},
      {"item": "hand_failed", "type": "block", "position": {"x": 0, "y": 70, "w": 1440, "h": 70}},
      {"item": "move_failed", "type": "block", "position": {"x": 0, "y": 140, "w": 1440, "h": 70}},
      {"item": "give_failed", "type": "block", "position": {"x": 0, "y": 210, "w": 1440, "h": 70}},
      {"item": "undo_failed", "type": "block", "position": {"x": 0, "y": 280, "w": 1440, "h": 70}},
      {"item": "story", "type": "block", "position": {"x": 0, "y": 350, "w": 860, "h": 520}},
      {"item": "notes", "type": "input", "position": {"x": 860, "y": 350, "w": 400, "h": 90}},
      {"item": "add", "type": "block", "position": {"x": 1260, "y": 350, "w": 180, "h": 90}},
      {"item": "owner", "type": "input", "position": {"x": 860, "y": 440, "w": 400, "h": 90}},
      {"item": "pass", "type": "block", "position": {"x": 1260, "y": 440, "w": 180, "h": 90}},
      {"item": "statuses", "type": "block", "position": {"x": 860, "y": 530, "w": 580, "h": 140}},
      {"item": "choices", "type": "block", "position": {"x": 860, "y": 670, "w": 580, "h": 200}},
      {"item": "standing", "type": "block", "position": {"x": 0, "y": 870, "w": 1440, "h": 120}},
      {"item": "history", "type": "block", "position": {"x": 0, "y": 990, "w": 1440, "h": 300}},
      {"item": "timeline", "type": "block", "position": {"x": 0, "y": 1290, "w": 1440, "h": 600}},
      {"item": "members", "type": "block", "position": {"x": 0, "y": 1890, "w": 860, "h": 480}},
      {"item": "why", "type": "block", "position": {"x": 860, "y": 1890, "w": 580, "h": 480}}
    ]
  }
}
  ]]></definition>
</dashboard>
