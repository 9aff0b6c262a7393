"""`yearmark demo`."""
