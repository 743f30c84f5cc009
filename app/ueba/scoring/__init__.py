"""From rows to scores: the pipeline, threat models, calibration and the output fields."""
