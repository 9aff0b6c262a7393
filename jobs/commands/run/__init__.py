"""`yearmark run`."""
