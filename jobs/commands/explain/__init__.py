"""`yearmark explain`."""
