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

window.lastActivity = Date.now();
window.running = 0;

class Search extends TestDataSource {
  static config = ViewOnlyPreset.dataSources["ds.search"].config;

  getObserver = () => ({ next() {}, error() {}, complete() {} });

  // A chained search is run together with its base, which must hold no tokens.
  async setup() {
    const base = window.definition.dataSources[this.options.extend]?.options;
    const query = base ? `${base.query} ${this.options.query}` : this.options.query;
    window.running += 1;
    const { data, error } = await window.search(query, (base ?? this.options).queryParameters);
    Object.assign(this, error ? { error, errorLevel: "error" } : { data });
    window.running -= 1;
    window.lastActivity = Date.now();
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
