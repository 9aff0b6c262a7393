"""`yearmark features`."""
