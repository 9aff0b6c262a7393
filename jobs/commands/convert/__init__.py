"""`yearmark convert`."""
