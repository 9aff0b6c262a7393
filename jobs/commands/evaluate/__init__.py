"""`yearmark evaluate`."""
