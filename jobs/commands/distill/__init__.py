"""`yearmark distill`."""
