<dashboard version="2" theme="light">
  <label>Watchlist</label>
  <description>People who are judged by a larger alert budget, for a time.</description>
  <definition><![CDATA[
{
  "title": "Watchlist",
  "description": "People who are judged by a larger alert budget, for a time.",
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
    "user": {"type": "input.text", "title": "Whom to watch", "options": {"token": "user"}},
    "reason": {"type": "input.text", "title": "Why; their alerts will show it", "options": {"token": "reason"}},
    "days": {
      "type": "input.number",
      "title": "Days",
      "options": {"token": "days", "defaultValue": 30, "min": 1, "max": 366}
    }
  },
  "defaults": {
    "tokens": {
      "default": {
        "user": {"value": ""},
        "reason": {"value": ""},
        "add_user": {"value": ""},
        "add_reason": {"value": ""}
      },
      "Add": {"job.done": {"value": "false"}, "job.status": {"value": "none"}},
      "Remove": {"job.done": {"value": "false"}, "job.status": {"value": "none"}}
    }
  },
  "dataSources": {
    "draft": {
      "type": "ds.search",
      "name": "Draft",
      "options": {
        "query": "| makeresults | eval _after=$Add:job.status|s$\n| uebakey | eval Do=\"Watch them\", _key=ueba_key | table Do _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "watched": {
      "type": "ds.search",
      "name": "Watched",
      "options": {
        "query": "| uebalist show=watchlist data=$data$ | uebakey\n| eval _after=$Add:job.status|s$.$Remove:job.status|s$\n| sort 0 -expires\n| eval Entity=user, Reason=reason, \"Added by\"=who, Until=strftime(expires, \"%Y-%m-%d %H:%M\").if(expires<now(), \" (expired)\", \"\"), Do=\"Remove\", _user=user, _data=$data|s$, _key=ueba_key\n| table Entity Reason \"Added by\" Until Do _user _data _key",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "add": {
      "type": "ds.search",
      "name": "Add",
      "options": {
        "query": "| uebawatchclick action=add data=$add_data|s$ user=$add_user|s$ reason=$add_reason|s$ days=$add_days|s$ once=$add_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "add_failed": {
      "type": "ds.search",
      "name": "Add failed",
      "options": {
        "query": "| makeresults | where $Add:job.failed|s$=\"true\"\n| eval Problem=\"They were not added. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    },
    "remove": {
      "type": "ds.search",
      "name": "Remove",
      "options": {
        "query": "| uebawatchclick action=remove data=$remove_data|s$ user=$remove_user|s$ once=$remove_key|s$",
        "queryParameters": {"earliest": "0", "latest": "now"},
        "enableSmartSources": true
      }
    },
    "remove_failed": {
      "type": "ds.search",
      "name": "Remove failed",
      "options": {
        "query": "| makeresults | where $Remove:job.failed|s$=\"true\"\n| eval Problem=\"They were not removed. Click to try again in Search, which gives the cause.\" | table Problem",
        "queryParameters": {"earliest": "0", "latest": "now"}
      }
    }
  },
  "visualizations": {
    "draft": {
      "type": "splunk.table",
      "dataSources": {"primary": "draft"},
      "options": {"count": 10, "showInternalFields": false, "headerVisibility": "none"},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "add_data", "value": "$data$"},
              {"token": "add_user", "value": "$user$"},
              {"token": "add_reason", "value": "$reason$"},
              {"token": "add_days", "value": "$days$"},
              {"token": "add_key", "key": "row._key.value"}
            ]
          }
        }
      ]
    },
    "watched": {
      "type": "splunk.table",
      "title": "Watched",
      "description": "Click a row to remove it. People near their end date and privileged accounts are watched without an entry.",
      "dataSources": {"primary": "watched"},
      "options": {
        "count": 12,
        "showInternalFields": false,
        "columnFormat": {
          "Entity": {"width": 200, "rowColors": "> table | seriesByName('Entity') | pick(ink)"},
          "Reason": {"width": 500, "rowColors": "> table | seriesByName('Reason') | pick(ink)"},
          "Added by": {"width": 150, "rowColors": "> table | seriesByName('Added by') | pick(ink)"},
          "Until": {"width": 200, "rowColors": "> table | seriesByName('Until') | pick(ink)"}
        }
      },
      "context": {"ink": ["#3c444d"]},
      "eventHandlers": [
        {
          "type": "drilldown.setToken",
          "options": {
            "tokens": [
              {"token": "remove_data", "key": "row._data.value"},
              {"token": "remove_user", "key": "row._user.value"},
              {"token": "remove_key", "key": "row._key.value"}
            ]
          }
        }
      ]
    },
    "add_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "add_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebawatch%20action%3Dadd%20data%3D$add_data|s|u$%20user%3D$add_user|s|u$%20reason%3D$add_reason|s|u$%20days%3D$add_days|s|u$%20once%3D$add_key|s|u$",
            "newTab": true
          }
        }
      ]
    },
    "remove_failed": {
      "type": "splunk.table",
      "dataSources": {"primary": "remove_failed"},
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
            "url": "/app/ueba/search?earliest=0&q=%7C%20uebawatch%20action%3Dremove%20data%3D$remove_data|s|u$%20user%3D$remove_user|s|u$%20once%3D$remove_key|s|u$",
            "newTab": true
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
      {"item": "user", "type": "input", "position": {"x": 0, "y": 0, "w": 360, "h": 90}},
      {"item": "reason", "type": "input", "position": {"x": 360, "y": 0, "w": 660, "h": 90}},
      {"item": "days", "type": "input", "position": {"x": 1020, "y": 0, "w": 200, "h": 90}},
      {"item": "draft", "type": "block", "position": {"x": 1220, "y": 0, "w": 220, "h": 90}},
      {"item": "add_failed", "type": "block", "position": {"x": 0, "y": 90, "w": 1440, "h": 70}},
      {"item": "remove_failed", "type": "block", "position": {"x": 0, "y": 160, "w": 1440, "h": 70}},
      {"item": "watched", "type": "block", "position": {"x": 0, "y": 230, "w": 1440, "h": 560}}
    ]
  }
}
  ]]></definition>
</dashboard>
