"""`yearmark attach`."""
