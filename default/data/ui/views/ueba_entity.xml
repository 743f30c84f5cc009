<dashboard version="2" theme="light">
  <label>Entity</label>
  <description>One entity against its own history and its peers.</description>
  <definition><![CDATA[
{
  "title": "Entity",
  "description": "One entity against its own history and its peers.",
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
      "options": {"token": "period", "defaultValue": "-90d@d,now"}
    },
    "user": {"type": "input.text", "title": "Entity", "options": {"token": "user", "defaultValue": "(riskiest)"}},
    "measure": {
      "type": "input.dropdown",
      "title": "Measure",
      "options": {
        "token": "measure",
        "defaultValue": "(unusual)",
        "items": [
          {"label": "Most unusual", "value": "(unusual)"},
          {"label": "Logons", "value": "num_logins"},
          {"label": "Failed logons", "value": "num_f_logins"},
          {"label": "Hosts", "value": "num_hosts"},
          {"label": "Accesses", "value": "access_count"},
          {"label": "Bytes accessed", "value": "access_bytes"},
          {"label": "Processes", "value": "num_new_process"},
          {"label": "File events", "value": "file_count"},
          {"label": "USB uses", "value": "usb_count"},
          {"label": "Emails sent", "value": "sent_emails"},
          {"label": "Bytes emailed", "value": "sent_emails_size"},
          {"label": "Web requests", "value": "web_count"},
          {"label": "Web bytes", "value": "web_bytes"}
        ]
      }
    }
  },
  "defaults": {
    "dataSources": {
      "ds.search": {"options": {"queryParameters": {"earliest": "$period.earliest$", "latest": "$period.latest$"}}}
    },
    "tokens": {
      "Riskiest": {"result.Entity": {"value": "(nobody)"}},
      "Profile": {"result.Group": {"value": "(nobody)"}},
      "Measured": {"result.name": {"value": "num_logins"}}
    }
  },
  "dataSources": {
    "riskiest": {
      "type": "ds.search",
      "name": "Riskiest",
      "options": {
        "query": "`ueba_alerts($data$)` | stats max(ueba_risk) as risk by user | sort 100 -risk\n| eval Entity=user, Peak=round(risk) | table Entity Peak",
        "enableSmartSources": true
      }
    },
    "chosen": {
      "type": "ds.search",
      "name": "Chosen",
      "options": {
        "query": "| makeresults | eval user=if($user|s$=\"(riskiest)\", $Riskiest:result.Entity|s$, lower($user|s$)) | table user",
        "enableSmartSources": true
      }
    },
    "profile": {
      "type": "ds.search",
      "name": "Profile",
      "options": {
        "query": "`ueba_score_revisions($data$)` user=$Chosen:result.user|s$ | `ueba_newest` | where user=$Chosen:result.user|s$\n| sort 0 -_time\n| stats first(group) as Group first(ueba_status) as Baseline first(ueba_risk) as risk sum(ueba_alert) as Alerts max(_time) as last by user\n| eval Entity=user, Group=coalesce(Group, \"(none)\"), Risk=round(risk), \"Last scored\"=strftime(last, \"%Y-%m-%d %H:%M\")\n| table Entity Group Baseline Alerts Risk \"Last scored\"",
        "enableSmartSources": true
      }
    },
    "timeline": {
      "type": "ds.search",
      "name": "Timeline",
      "options": {
        "query": "`ueba_score_revisions($data$)` user=$Chosen:result.user|s$ | `ueba_newest` | where user=$Chosen:result.user|s$\n| eval _time=_time-_time%86400\n| stats max(ueba_score) as score max(ueba_risk) as Risk by _time\n| eval Ordinary=if(score<0.7, score, null()), Medium=if(score>=0.7 AND score<0.85, score, null()), High=if(score>=0.85, score, null())\n| table _time Ordinary Medium High Risk"
      }
    },
    "peers": {
      "type": "ds.search",
      "name": "Peers",
      "options": {
        "query": "`ueba_windows($data$)` (group=$Profile:result.Group|s$ OR NOT group=*)\n| where coalesce(group, \"(none)\")=$Profile:result.Group|s$ AND `ueba_closed`\n| rename $Measured:result.name|s$ as value | fillnull value=0 value\n| stats max(value) as value by _time, user\n| eval own=if(user=$Chosen:result.user|s$, value, null()), peer=if(user=$Chosen:result.user|s$, null(), value)\n| stats max(own) as Observed avg(peer) as peers by _time\n| eventstats avg(Observed) as usual | where isnotnull(usual)\n| eval \"Own average\"=round(usual, 1), \"Active peers' average\"=round(peers, 1)\n| table _time Observed \"Own average\" \"Active peers' average\""
      }
    },
    "unusual": {
      "type": "ds.search",
      "name": "Unusual",
      "options": {
        "query": "`ueba_score_revisions($data$)` user=$Chosen:result.user|s$ | `ueba_newest` | where user=$Chosen:result.user|s$\n| sort 20 -ueba_score | `ueba_contributors`\n| eval From=strftime(_time, \"%Y-%m-%d %H:%M\"), Score=`ueba_short_score`\n| eval _events=if(source=\"ueba:demo\", \"| uebademo | search\", \"`ueba_events`\"), _model=mvindex(split(ueba_model, \":\"), 0), _user=user, _at=_time, _why=\"The events of the row \".ueba_id\n| table From Score Feature Observed Expected Peers Share _events _model _user _at _why _written"
      }
    },
    "firsts": {
      "type": "ds.search",
      "name": "First seen",
      "options": {
        "query": "`ueba_windows($data$)` user=$Chosen:result.user|s$ | where user=$Chosen:result.user|s$\n| uebainsights view=firsts\n| eval First=strftime(_time, \"%Y-%m-%d %H:%M\"), Name=name, What=if(kind=field, kind, kind.\" \".field), Events=events\n| table First Name What Events"
      }
    },
    "measured": {
      "type": "ds.search",
      "name": "Measured",
      "options": {
        "query": "`ueba_windows($data$)` user=$Chosen:result.user|s$ | where user=$Chosen:result.user|s$\n| sort 20 -ueba_score | `ueba_newest` | sort 0 -ueba_score\n| eval name=mvappend(ueba_feature, \"num_logins\") | mvexpand name | where isnotnull(tonumber(spath(_raw, name))) | head 1\n| eval name=if($measure|s$=\"(unusual)\", name, $measure|s$) | table name",
        "enableSmartSources": true
      }
    }
  },
  "visualizations": {
    "riskiest": {
      "type": "splunk.table",
      "title": "Riskiest entities",
      "description": "Click one, or type any name above.",
      "dataSources": {"primary": "riskiest"},
      "options": {"count": 15, "showInternalFields": false, "columnFormat": {"Entity": {"width": 130}}},
      "eventHandlers": [
        {"type": "drilldown.setToken", "options": {"tokens": [{"token": "user", "key": "row.Entity.value"}]}}
      ]
    },
    "profile": {
      "type": "splunk.table",
      "dataSources": {"primary": "profile"},
      "options": {"count": 10, "showInternalFields": false}
    },
    "timeline": {
      "type": "splunk.column",
      "title": "Scores and risk",
      "description": "Each day's highest score, and the risk that alerts add up to.",
      "dataSources": {"primary": "timeline"},
      "options": {
        "xAxisTitleVisibility": "hide",
        "legendDisplay": "bottom",
        "stackMode": "stacked",
        "overlayFields": ["Risk"],
        "showOverlayY2Axis": true,
        "yAxisMax": 1,
        "yAxisTitleText": "Score",
        "y2AxisTitleText": "Risk",
        "seriesColorsByField": {"Ordinary": "#9aa5b1", "Medium": "#d98a1f", "High": "#c43d3d", "Risk": "#3c444d"}
      }
    },
    "peers": {
      "type": "splunk.column",
      "title": "Against its own average and its peers",
      "description": "The measure $Measured:result.name|u$, per window.",
      "dataSources": {"primary": "peers"},
      "options": {
        "xAxisTitleVisibility": "hide",
        "legendDisplay": "bottom",
        "overlayFields": ["Own average", "Active peers' average"],
        "yAxisTitleVisibility": "hide",
        "seriesColorsByField": {"Observed": "#2a6fb0", "Own average": "#3c444d", "Active peers' average": "#d98a1f"}
      }
    },
    "unusual": {
      "type": "splunk.table",
      "title": "Observed against expected",
      "description": "What made up the highest scores. Click one for its own events.",
      "dataSources": {"primary": "unusual"},
      "options": {
        "count": 9,
        "showInternalFields": false,
        "columnFormat": {
          "From": {"width": 100},
          "Score": {"rowBackgroundColors": "> table | seriesByName('Score') | rangeValue(severity)", "width": 80},
          "Feature": {"width": 170},
          "Observed": {"width": 105},
          "Expected": {"width": 105},
          "Peers": {"width": 120}
        }
      },
      "context": {
        "severity": [
          {"to": 0.7, "value": "transparent"},
          {"from": 0.7, "to": 0.85, "value": "#fbe3bd"},
          {"from": 0.85, "value": "#f5bcbc"}
        ]
      },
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
    "firsts": {
      "type": "splunk.table",
      "title": "First seen in this period",
      "description": "Newest first, without what the earliest window held.",
      "dataSources": {"primary": "firsts"},
      "options": {
        "count": 9,
        "showInternalFields": false,
        "columnFormat": {"First": {"width": 100}, "Name": {"width": 150}, "What": {"width": 100}}
      }
    }
  },
  "layout": {
    "type": "grid",
    "options": {"width": 1440},
    "globalInputs": ["data", "period", "user", "measure"],
    "structure": [
      {"item": "riskiest", "type": "block", "position": {"x": 0, "y": 0, "w": 310, "h": 730}},
      {"item": "profile", "type": "block", "position": {"x": 310, "y": 0, "w": 1130, "h": 110}},
      {"item": "timeline", "type": "block", "position": {"x": 310, "y": 110, "w": 1130, "h": 310}},
      {"item": "peers", "type": "block", "position": {"x": 310, "y": 420, "w": 1130, "h": 310}},
      {"item": "unusual", "type": "block", "position": {"x": 0, "y": 730, "w": 900, "h": 560}},
      {"item": "firsts", "type": "block", "position": {"x": 900, "y": 730, "w": 540, "h": 560}}
    ]
  }
}
  ]]></definition>
</dashboard>
