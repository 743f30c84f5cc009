"""Recipes: which features, detectors and settings make a model. Installed as `ueba.recipes`."""
