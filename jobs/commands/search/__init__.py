"""`yearmark search`."""
