[ueba_slack]
param.secret = <string>
* The name, in the realm ueba of storage/passwords, of the incoming webhook's address.
param.min_score = <decimal>
* The lowest ueba_score to post.

[ueba_pagerduty]
param.secret = <string>
* The name, in the realm ueba of storage/passwords, of the Events API v2 integration key.
param.url = <string>
* The Events API's address, which differs in the EU service region.
param.min_score = <decimal>
* The lowest ueba_score that pages.

[ueba_webhook]
param.secret = <string>
* The name, in the realm ueba of storage/passwords, of a bearer token. Leave it empty to send none.
param.url = <string>
* The https address to post to.
param.min_score = <decimal>
* The lowest ueba_score to post.
