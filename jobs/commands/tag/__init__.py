"""`yearmark tag`."""
