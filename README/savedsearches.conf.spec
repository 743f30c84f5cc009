# alert_actions.conf.spec describes each parameter.
[<stanza name>]
action.ueba_slack = <boolean>
action.ueba_slack.param.secret = <string>
action.ueba_slack.param.min_score = <decimal>

action.ueba_pagerduty = <boolean>
action.ueba_pagerduty.param.secret = <string>
action.ueba_pagerduty.param.url = <string>
action.ueba_pagerduty.param.min_score = <decimal>

action.ueba_webhook = <boolean>
action.ueba_webhook.param.secret = <string>
action.ueba_webhook.param.url = <string>
action.ueba_webhook.param.min_score = <decimal>
