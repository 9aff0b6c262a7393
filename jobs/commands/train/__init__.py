"""`yearmark train`."""
