"""`yearmark export`."""
