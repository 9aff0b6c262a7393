"""`yearmark annotate`."""
