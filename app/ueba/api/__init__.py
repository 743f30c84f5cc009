"""The Python API, and the steps from input to result that the CLI and Spark share with it."""
