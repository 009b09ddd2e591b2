"""One run of fit, validate, test or predict: its settings, folders and messages."""
