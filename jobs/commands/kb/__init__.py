"""`yearmark kb`."""
