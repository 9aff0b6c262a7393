"""`yearmark report`."""
