"""The `ueba` command. A command's module imports the engine only when it runs, so that help and mistakes are quick."""
