"""`yearmark pack`."""
