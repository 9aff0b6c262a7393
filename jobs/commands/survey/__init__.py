"""`yearmark survey`."""
