"""`yearmark status`."""
