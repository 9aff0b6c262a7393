"""`yearmark aliases`."""
