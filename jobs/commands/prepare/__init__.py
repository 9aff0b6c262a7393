"""`yearmark prepare`."""
