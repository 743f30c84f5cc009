<dashboard version="1.1" script="secrets.js" hideEdit="true">
  <label>Secrets</label>
  <description>Kept encrypted in storage/passwords. A secret typed into a search would reach the audit log.</description>
  <row>
    <panel>
      <html>
        <p>
          Save Slack's incoming webhook address as <code>slack</code>, and PagerDuty's integration key as
          <code>pagerduty</code>. Then add the actions to the alert UEBA - Notify. This needs a Splunk admin.
        </p>
        <div id="ueba-secrets"></div>
      </html>
    </panel>
  </row>
</dashboard>
