// Stands in for Splunk Web around one dashboard. The test provides `window.definition` and `window.search`.
import React from "react";
import { createRoot } from "react-dom/client";
import { DashboardContextProvider } from "@splunk/dashboard-context";
import { DashboardCore } from "@splunk/dashboard-core";
import { createSchemaBasedOnPresets } from "@splunk/dashboard-definition/DashboardSchema";
import EnterprisePreset from "@splunk/dashboard-presets/EnterprisePreset";
import ViewOnlyPreset from "@splunk/dashboard-presets/EnterpriseViewOnlyPreset";
import InputPresets from "@splunk/dashboard-presets/InputPresets";
import { migrateToTabsLayout } from "@splunk/dashboard-utils";
import { DashboardValidator } from "@splunk/dashboard-validation";
import TestDataSource from "@splunk/datasources/TestDataSource";
import { SplunkThemeProvider } from "@splunk/themes";

const SHORTEST_JOB = 300; // ms, so that a running job is drawn
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const filledIn = {}; // each search's latest options, with the tokens replaced

window.lastActivity = Date.now();
window.running = 0;

class Search extends TestDataSource {
  static config = ViewOnlyPreset.dataSources["ds.search"].config;

  constructor(options, context) {
    super(options, context);
    filledIn[context.id] = options;
  }

  getObserver = () => ({ next() {}, error() {}, complete() {} });

  // As in Splunk, a job is dispatched, then runs with no rows, then ends. A test holds it back with `window.busy`.
  // A chained search is run together with its base.
  async setup() {
    const base = filledIn[this.options.extend];
    const query = base ? `${base.query} ${this.options.query}` : this.options.query;
    window.running += 1;
    await window.busy;
    this.job = Promise.all([window.search(query, (base ?? this.options).queryParameters), pause(SHORTEST_JOB)]);
    this.job.then(([{ data, error }]) => {
      Object.assign(this, { ended: true }, error ? { error, errorLevel: "error" } : { data });
      window.running -= 1;
      window.lastActivity = Date.now();
    });
  }

  request(parameters) {
    return (observer) => {
      let stop;
      const meta = { ...this.meta, status: "running", percentComplete: 0, totalCount: 0 };
      if (!this.ended) observer.next({ data: this.toDataSet({}), meta });
      this.job.then(() => (stop ??= super.request(parameters)(observer)));
      return () => (stop ??= () => {})();
    };
  }
}

// Splunk Web keeps tokens in the address, and Studio reads them back: a reload runs every search again.
function tokensToAddress(tokens) {
  const fields = Object.entries(tokens.default ?? {}).map(([name, value]) => [`form.${name}`, value]);
  history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
  window.lastActivity = Date.now();
}

// The views use the layout from before tabs, which Splunk 9.3 needs and later versions convert on loading.
window.validate = (definition) => {
  const validator = new DashboardValidator();
  const unusable = validator.setSchema(createSchemaBasedOnPresets(EnterprisePreset));
  if (unusable) throw unusable;
  return validator.validate(migrateToTabsLayout({ definition }).definition) ?? [];
};

window.optionNames = (type) => Object.keys(EnterprisePreset.visualizations[type].config.optionsSchema);

const featureFlags = { enableInputsOnCanvas: true, enableSmartSourceDS: true };
const preset = {
  ...ViewOnlyPreset,
  dataSources: { "ds.search": Search, "ds.chain": Search },
  // The Enterprise time picker asks splunkd for its presets.
  inputs: { ...ViewOnlyPreset.inputs, "input.timerange": InputPresets.inputs["input.timerange"] },
};

createRoot(document.getElementById("dashboard")).render(
  <SplunkThemeProvider family="enterprise" colorScheme="light" density="comfortable">
    <DashboardContextProvider
      preset={preset}
      initialDefinition={window.definition}
      featureFlags={featureFlags}
      onTokenBindingChange={tokensToAddress}
    >
      <DashboardCore width="100%" height="auto" />
    </DashboardContextProvider>
  </SplunkThemeProvider>,
);
