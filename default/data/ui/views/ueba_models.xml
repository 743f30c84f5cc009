<dashboard version="2" theme="light">
  <label>Models</label>
  <description>Whether the models keep to their budget, and what they have learned.</description>
  <definition><![CDATA[
{
  "title": "Models",
  "description": "Whether the models keep to their budget, and what they have learned.",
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
    "versions": {
      "type": "ds.search",
      "name": "Versions",
      "options": {
        "query": "| uebalist show=models | where $data|s$=if(model=\"demo\", \"demo\", \"live\") | sort 0 model, -version\n| eval Model=model, Version=version, \"In use\"=if(current=1, \"yes\", \"no\"), Trained=strftime(created, \"%Y-%m-%d %H:%M\"), \"Rows until\"=strftime(last_time, \"%Y-%m-%d\"), Rows=rows, Users=users, Recipe=recipe, Budget=budget, Drift=coalesce(drift, \"first version\"), Moved=coalesce(drifted, \"-\")\n| table Model Version \"In use\" Trained \"Rows until\" Rows Users Recipe Budget Drift Moved"
      }
    },
    "alerts": {
      "type": "ds.search",
      "name": "Alerts and budget",
      "options": {
        "query": "`ueba_score_revisions($data$)`\n| eval _time=_time-_time%86400, alert=if(ueba_alert=1, ueba_id, null())\n| stats dc(alert) as Alerts dc(user) as users by _time\n| eval span=86400, data=$data|s$ | where `ueba_closed`\n| join type=left data [| uebalist show=models | where current=1 | eval data=case(model=\"demo\", \"demo\", model=\"windows\" OR model=\"events\", \"live\") | stats sum(budget) as budget by data]\n| eval Budget=round(budget*users/1000, 2)\n| table _time Alerts Budget"
      }
    },
    "budgets": {
      "type": "ds.search",
      "name": "Other budgets",
      "options": {
        "query": "`ueba_score_revisions($data$)` ueba_level=window | where `ueba_closed`\n| stats min(ueba_rate) as ueba_rate by _time, user\n| uebainsights view=budgets\n| eval Budget=budget, \"User-days\"=user_days | table Budget \"User-days\""
      }
    },
    "verdicts": {
      "type": "ds.search",
      "name": "False positives",
      "options": {
        "query": "| uebalist show=verdicts data=$data$\n| eval _time=_time-(_time+3*86400)%604800+43200, percent=if(verdict=\"true_positive\", 0, 100)\n| stats count as Verdicts avg(percent) as share by _time\n| eval Week=strftime(_time, \"%m-%d\"), \"False positives\"=round(share) | table Week Verdicts \"False positives\""
      }
    },
    "map": {
      "type": "ds.search",
      "name": "Map",
      "options": {
        "query": "`ueba_score_revisions($data$)` ueba_level=window\n| eval draw=tonumber(substr(ueba_id, 2, 8), 16)/if(ueba_score>=0.7, 50, 1) | sort 500 draw | `ueba_newest`\n| uebainsights view=map"
      }
    },
    "heat": {
      "type": "ds.search",
      "name": "Heat map",
      "options": {
        "query": "`ueba_score_revisions($data$)` ueba_level=window | sort 100 -ueba_score | `ueba_newest`\n| uebainsights view=heat\n| eval Window=user.\" \".strftime(_time, \"%m-%d\"), _user=user | fields - _time user | table Window * _user"
      }
    }
  },
  "visualizations": {
    "versions": {
      "type": "splunk.table",
      "title": "Versions and drift",
      "description": "Drift is the largest move of a measure's mean since the version before, in standard deviations. Moved names those measures. Click for the training report.",
      "dataSources": {"primary": "versions"},
      "options": {"count": 6, "showInternalFields": false},
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {
            "url": "/app/ueba/search?q=%7C%20uebamodels%20action%3Dinspect%20model%3D$row.Model.value|u$%20version%3D$row.Version.value|u$",
            "newTab": true
          }
        }
      ]
    },
    "alerts": {
      "type": "splunk.column",
      "title": "Alerts against the budget",
      "description": "The budget covers ordinary behaviour. Attacks come on top.",
      "dataSources": {"primary": "alerts"},
      "options": {
        "xAxisTitleVisibility": "hide",
        "legendDisplay": "bottom",
        "overlayFields": ["Budget"],
        "yAxisTitleText": "Alerts a day",
        "seriesColorsByField": {"Alerts": "#2a6fb0", "Budget": "#3c444d"}
      }
    },
    "budgets": {
      "type": "splunk.column",
      "title": "What another budget would have raised",
      "description": "User-days over 0.70, before repeats are removed.",
      "dataSources": {"primary": "budgets"},
      "options": {
        "legendDisplay": "off",
        "dataValuesDisplay": "all",
        "xAxisTitleText": "Budget, per 1,000 users a day",
        "seriesColors": ["#2a6fb0"]
      }
    },
    "verdicts": {
      "type": "splunk.column",
      "title": "False-positive share",
      "description": "Of all judged alerts, by the Monday of their week.",
      "dataSources": {"primary": "verdicts"},
      "options": {
        "xAxisTitleVisibility": "hide",
        "legendDisplay": "bottom",
        "overlayFields": ["False positives"],
        "showOverlayY2Axis": true,
        "y2AxisMin": 0,
        "y2AxisMax": 100,
        "y2AxisTitleText": "%",
        "seriesColorsByField": {"Verdicts": "#9aa5b1", "False positives": "#c43d3d"}
      }
    },
    "inputs": {
      "type": "splunk.scatter",
      "title": "Map of inputs",
      "description": "t-SNE of a sample that favours scores over 0.70. Near points behaved alike.",
      "dataSources": {"primary": "map"},
      "options": {
        "x": "> primary | seriesByName('input_x')",
        "y": "> primary | seriesByName('input_y')",
        "category": "> primary | seriesByName('ueba_severity')",
        "markerSize": 2,
        "showYMajorGridLines": false,
        "seriesColorsByField": {"normal": "#9aa5b1", "medium": "#d98a1f", "high": "#c43d3d"},
        "legendDisplay": "bottom",
        "xAxisTitleVisibility": "hide",
        "yAxisTitleVisibility": "hide",
        "xAxisLabelVisibility": "hide",
        "yAxisLabelVisibility": "hide"
      }
    },
    "residuals": {
      "type": "splunk.scatter",
      "title": "Map of residuals",
      "description": "t-SNE of the same sample. Near points are unusual in the same way.",
      "dataSources": {"primary": "map"},
      "options": {
        "x": "> primary | seriesByName('residual_x')",
        "y": "> primary | seriesByName('residual_y')",
        "category": "> primary | seriesByName('ueba_severity')",
        "markerSize": 2,
        "showYMajorGridLines": false,
        "seriesColorsByField": {"normal": "#9aa5b1", "medium": "#d98a1f", "high": "#c43d3d"},
        "legendDisplay": "bottom",
        "xAxisTitleVisibility": "hide",
        "yAxisTitleVisibility": "hide",
        "xAxisLabelVisibility": "hide",
        "yAxisLabelVisibility": "hide"
      }
    },
    "heat": {
      "type": "splunk.table",
      "title": "Residual heat map",
      "description": "How far the autoencoder missed each input, for the highest-scoring windows. Click for the entity.",
      "dataSources": {"primary": "heat"},
      "options": {
        "count": 10,
        "showInternalFields": false,
        "tableFormat": {"rowBackgroundColors": "> table | rangeValue(heat)"},
        "columnFormat": {"Window": {"width": 190}}
      },
      "context": {
        "heat": [
          {"to": 0.1, "value": "#ffffff"},
          {"from": 0.1, "to": 0.25, "value": "#fdf0dc"},
          {"from": 0.25, "to": 0.5, "value": "#fbd9a8"},
          {"from": 0.5, "to": 1, "value": "#f7b583"},
          {"from": 1, "value": "#f08f7a"}
        ]
      },
      "eventHandlers": [
        {
          "type": "drilldown.customUrl",
          "options": {"url": "/app/ueba/ueba_entity?form.data=$data|u$&form.user=$row._user.value|u$", "newTab": true}
        }
      ]
    }
  },
  "layout": {
    "type": "grid",
    "options": {"width": 1440},
    "globalInputs": ["data", "period"],
    "structure": [
      {"item": "versions", "type": "block", "position": {"x": 0, "y": 0, "w": 1440, "h": 230}},
      {"item": "alerts", "type": "block", "position": {"x": 0, "y": 230, "w": 520, "h": 320}},
      {"item": "budgets", "type": "block", "position": {"x": 520, "y": 230, "w": 460, "h": 320}},
      {"item": "verdicts", "type": "block", "position": {"x": 980, "y": 230, "w": 460, "h": 320}},
      {"item": "inputs", "type": "block", "position": {"x": 0, "y": 550, "w": 720, "h": 400}},
      {"item": "residuals", "type": "block", "position": {"x": 720, "y": 550, "w": 720, "h": 400}},
      {"item": "heat", "type": "block", "position": {"x": 0, "y": 950, "w": 1440, "h": 520}}
    ]
  }
}
  ]]></definition>
</dashboard>
