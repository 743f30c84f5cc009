"""How good a model is: figures and experiments, as tables. Splunk runs these too, so nothing here draws."""
