<dashboard version="2" theme="light">
  <label>Health and set-up</label>
  <description>What is working, what is not, and what to do next.</description>
  <definition><![CDATA[
{
  "title": "Health and set-up",
  "description": "What is working, what is not, and what to do next.",
  "inputs": {
    "data": {
      "type": "input.dropdown",
      "title": "Data, for users and incidents",
      "options": {
        "token": "data",
        "defaultValue": "live",
        "items": [{"label": "Live", "value": "live"}, {"label": "Demo (simulated)", "value": "demo"}]
      }
    },
    "sources": {
      "type": "input.text",
      "title": "Sources, such as index=wineventlog OR index=okta",
      "options": {"token": "sources"}
    },
    "name": {"type": "input.text", "title": "Incident to declare", "options": {"token": "name"}},
    "responders": {
      "type": "input.text",
      "title": "Responders, with commas between",
      "options": {"token": "responders"}
    },
    "start": {"type": "input.text", "title": "Start in UTC, such as 2027-03-01T09:00", "options": {"token": "start"}},
    "end": {"type": "input.text", "title": "End in UTC", "options": {"token": "end"}}
  },
  "defaults": {"tokens": {"Declare": {"job.status": {"value": "none"}}, "Withdraw": {"job.status": {"value": "none"}}}},
  "dataSources": {
    "health": {
      "type": "ds.search",
      "name": "Health",
      "options": {"query": "| uebahealth", "queryParameters": {"earliest": "-24h", "latest": "now"}}
    },
    "next": {
      "type": "ds.chain",
      "name": "Next",
      "options": {
        "extend": "health",
        "query": "| where status!=\"ok\" | sort 0 status | eval Status=status, Check=check, Detail=detail, Remedy=remedy | table Status Check Detail Remedy"
      }
    },
    "arriving": {
      "type": "ds.chain",
      "name": "Sources",
      "options": {
        "extend": "health",
        "query": "| where area=\"data\" | eval fine=if(status=\"ok\", 1, 0) | sort 0 fine | eval Status=status, Check=check, Detail=detail | table Status Check Detail"
      }
    },
    "runs": {
      "type": "ds.chain",
      "name": "Runs",
      "options": {
        "extend": "health",
        "query": "| where area=\"runs\" OR area=\"models\" | eval Status=status, Check=check, Detail=detail | table Status Check Detail"
      }
    },
    "system": {
      "type": "ds.chain",
      "name": "System",
      "options": {
        "extend": "health",
        "query": "| where area!=\"data\" AND area!=\"runs\" AND area!=\"models\" | eval Status=status, Check=check, Detail=detail | table Status Check Detail"
      }
    },
    "save": {
      "type": "ds.search",
      "name": "Save",
      "options": {
        "query": "| makeresults | eval Save=\"Save the sources: \".$sources|s$ | table Save",
        "queryParameters": {"earliest": "-24h", "latest": "now"}
      }
    },
    "inspect": {
      "type": "ds.search",
      "name": "Inspect",
      "options": {
        "query": "`ueba_events` | head 10000 | uebainspect",
        "queryParameters": {"earliest": "-24h", "latest": "now"}
      }
    },
    "baselines": {
      "type": "ds.search",
      "name": "Baselines",
      "options": {
        "query": "`ueba_score_revisions($data$)` | stats dc(user) as Users by ueba_status | sort 0 -Users\n| rename ueba_status as Status | table Users Status",
        "queryParameters": {"earliest": "-7d", "latest": "now"}
      }
    },
    "draft": {
      "type": "ds.search",
      "name": "Draft",
      "options": {
        "query": "| makeresults | uebakey | eval _after=$Declare:job.status|s$\n| eval _name=$name|s$, _responders=$responders|s$, _start=$start|s$, _end=$end|s$, _data=$data|s$, _key=ueba_key\n| eval Declare=\"Declare \".$name|s$.\", for \".$responders|s$.\", from \".$start|s$.\" to \".$end|s$\n| table Declare _name _responders _start _end _data _key",
        "queryParameters": {"earliest": "-24h", "latest": "now"}
      }
    },
    "declare": {
      "type": "ds.search",
      "name": "Declare",
      "options": {
        "query": "| uebaclick action=declare data=$declare_data|s$ name=$declare_name|s$ responders=$declare_responders|s$ start=$declare_start|s$ end=$declare_end|s$ once=$declare_key|s$",
        "queryParameters": {"earliest": "-24h", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "declare_failed": {
      "type": "ds.search",
      "name": "Declare failed",
      "options": {
        "query": "| makeresults | where $Declare:job.failed|s$=\"true\"\n| eval Problem=\"The incident was not declared. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "withdraw_failed": {
      "type": "ds.search",
      "name": "Withdraw failed",
      "options": {
        "query": "| makeresults | where $Withdraw:job.failed|s$=\"true\"\n| eval Problem=\"The incident was not withdrawn. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "withdraw": {
      "type": "ds.search",
      "name": "Withdraw",
      "options": {
        "query": "| uebaclick action=undo data=$data$ id=$undo_id|s$ once=$undo_key|s$",
        "queryParameters": {"earliest": "-24h", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "incidents": {
      "type": "ds.search",
      "name": "Incidents",
      "options": {
        "query": "| uebalist show=incidents data=$data$ | uebakey\n| eval _after=$Declare:job.status|s$.$Withdraw:job.status|s$\n| sort 0 -start\n| eval Incident=name, Responders=responders, Start=strftime(start, \"%Y-%m-%d %H:%M\"), End=strftime(end, \"%Y-%m-%d %H:%M\"), \"Declared by\"=who, _id=id, _key=ueba_key\n| table Incident Responders Start End \"Declared by\" _id _key",
        "queryParameters": {"earliest": "-24h", "latest": "now"}
      }
    }
  },
  "visualizations": {
    "next": {
      "type": "splunk.table",
      "title": "What to do next",
      "description": "The checks that are not ok. None means that all is well.",
      "dataSources": {"primary": "next"},
      "options": {
        "count": 5,
        "showInternalFields": false,
        "columnFormat": {
          "Status": {"rowBackgroundColors": "> table | seriesByName('Status') | matchValue(status)"},
          "Check": {"width": 140},
          "Detail": {"width": 260},
          "Remedy": {"width": 300}
        }
      },
      "context": {
        "status": [
          {"match": "ok", "value": "#d5ecd9"},
          {"match": "warning", "value": "#fbe3bd"},
          {"match": "failed", "value": "#f5bcbc"}
        ]
      }
    },
    "steps": {
      "type": "splunk.markdown",
      "options": {
        "markdown": "### Set up\n\n**1. Try it.** [Load the simulated company](/app/ueba/search?q=%7C%20uebasetup%20action%3Ddemo), then [open its queue](/app/ueba/ueba_triage?form.data=demo). It notifies nobody.\n\n**2. Name your sources.** Type their search terms below and save them. *What the sources hold* shows what is understood.\n\n**3. Start.** [Backfill, train, score and switch the schedule on](/app/ueba/search?q=%7C%20uebasetup%20action%3Dstart), then [open your queue](/app/ueba/ueba_triage).\n\nThese steps need an admin, and Splunk asks before it runs each.",
        "backgroundColor": "#ffffff"
      }
    },
    "save": {
      "type": "splunk.table",
      "dataSources": {"primary": "save"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {"url": "/app/ueba/search?q=%7C%20uebasetup%20sources%3D$sources|s|u$", "newTab": true}
        }
      ]
    },
    "inspect": {
      "type": "splunk.table",
      "title": "What the sources hold",
      "description": "The newest 10,000 events of the last 24 hours.",
      "dataSources": {"primary": "inspect"},
      "options": {
        "count": 6,
        "showInternalFields": false,
        "columnFormat": {
          "source": {"width": 120},
          "outcome": {"width": 105},
          "reason": {"width": 130},
          "example": {"width": 220}
        }
      }
    },
    "arriving": {
      "type": "splunk.table",
      "title": "Sources present or silent",
      "dataSources": {"primary": "arriving"},
      "options": {
        "count": 7,
        "showInternalFields": false,
        "columnFormat": {
          "Status": {"rowBackgroundColors": "> table | seriesByName('Status') | matchValue(status)"},
          "Check": {"width": 150},
          "Detail": {"width": 280}
        }
      },
      "context": {
        "status": [
          {"match": "ok", "value": "#d5ecd9"},
          {"match": "warning", "value": "#fbe3bd"},
          {"match": "failed", "value": "#f5bcbc"}
        ]
      }
    },
    "runs": {
      "type": "splunk.table",
      "title": "Models and last runs",
      "dataSources": {"primary": "runs"},
      "options": {
        "count": 7,
        "showInternalFields": false,
        "columnFormat": {
          "Status": {"rowBackgroundColors": "> table | seriesByName('Status') | matchValue(status)"},
          "Check": {"width": 160},
          "Detail": {"width": 340}
        }
      },
      "context": {
        "status": [
          {"match": "ok", "value": "#d5ecd9"},
          {"match": "warning", "value": "#fbe3bd"},
          {"match": "failed", "value": "#f5bcbc"}
        ]
      }
    },
    "system": {
      "type": "splunk.table",
      "title": "Installation",
      "dataSources": {"primary": "system"},
      "options": {
        "count": 10,
        "showInternalFields": false,
        "columnFormat": {
          "Status": {"rowBackgroundColors": "> table | seriesByName('Status') | matchValue(status)"},
          "Check": {"width": 160},
          "Detail": {"width": 340}
        }
      },
      "context": {
        "status": [
          {"match": "ok", "value": "#d5ecd9"},
          {"match": "warning", "value": "#fbe3bd"},
          {"match": "failed", "value": "#f5bcbc"}
        ]
      }
    },
    "baselines": {
      "type": "splunk.table",
      "title": "Users scored and unscored",
      "description": "In the last 7 days: by their own baseline, their group's, or why not at all.",
      "dataSources": {"primary": "baselines"},
      "options": {"count": 10, "showInternalFields": false, "columnFormat": {"Status": {"width": 1000}}}
    },
    "draft": {
      "type": "splunk.table",
      "dataSources": {"primary": "draft"},
      "hideWhenNoData": true,
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "declare_name", "key": "row._name.value"},
              {"token": "declare_responders", "key": "row._responders.value"},
              {"token": "declare_start", "key": "row._start.value"},
              {"token": "declare_end", "key": "row._end.value"},
              {"token": "declare_data", "key": "row._data.value"},
              {"token": "declare_key", "key": "row._key.value"}
            ]
          }
        }
      ]
    },
    "declare_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "declare_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebafeedback%20action%3Ddeclare%20data%3D$declare_data|s|u$%20name%3D$declare_name|s|u$%20responders%3D$declare_responders|s|u$%20start%3D$declare_start|s|u$%20end%3D$declare_end|s|u$%20once%3D$declare_key|s|u$",
            "newTab": true
          }
        }
      ]
    },
    "withdraw_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "withdraw_failed"},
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
    },
    "incidents": {
      "type": "splunk.table",
      "title": "Declared incidents",
      "description": "An incident calms its responders' odd hours, hosts and tools. Fill in the four fields above to declare one; click one to withdraw it.",
      "dataSources": {"primary": "incidents"},
      "options": {"count": 4, "showInternalFields": false},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [{"token": "undo_id", "key": "row._id.value"}, {"token": "undo_key", "key": "row._key.value"}]
          }
        }
      ]
    }
  },
  "layout": {
    "type": "grid",
    "options": {"width": 1440},
    "globalInputs": ["data"],
    "structure": [
      {"item": "steps", "type": "block", "position": {"x": 0, "y": 0, "w": 500, "h": 230}},
      {"item": "sources", "type": "input", "position": {"x": 0, "y": 230, "w": 500, "h": 100}},
      {"item": "save", "type": "block", "position": {"x": 0, "y": 330, "w": 500, "h": 70}},
      {"item": "next", "type": "block", "position": {"x": 500, "y": 0, "w": 940, "h": 400}},
      {"item": "arriving", "type": "block", "position": {"x": 0, "y": 400, "w": 640, "h": 400}},
      {"item": "inspect", "type": "block", "position": {"x": 640, "y": 400, "w": 800, "h": 400}},
      {"item": "runs", "type": "block", "position": {"x": 0, "y": 800, "w": 720, "h": 440}},
      {"item": "system", "type": "block", "position": {"x": 720, "y": 800, "w": 720, "h": 440}},
      {"item": "baselines", "type": "block", "position": {"x": 0, "y": 1240, "w": 1440, "h": 220}},
      {"item": "name", "type": "input", "position": {"x": 0, "y": 1460, "w": 360, "h": 90}},
      {"item": "responders", "type": "input", "position": {"x": 360, "y": 1460, "w": 360, "h": 90}},
      {"item": "start", "type": "input", "position": {"x": 720, "y": 1460, "w": 360, "h": 90}},
      {"item": "end", "type": "input", "position": {"x": 1080, "y": 1460, "w": 360, "h": 90}},
      {"item": "draft", "type": "block", "position": {"x": 0, "y": 1550, "w": 1440, "h": 70}},
      {"item": "declare_failed", "type": "block", "position": {"x": 0, "y": 1620, "w": 720, "h": 70}},
      {"item": "withdraw_failed", "type": "block", "position": {"x": 720, "y": 1620, "w": 720, "h": 70}},
      {"item": "incidents", "type": "block", "position": {"x": 0, "y": 1690, "w": 1440, "h": 280}}
    ]
  }
}
  ]]></definition>
</dashboard>
