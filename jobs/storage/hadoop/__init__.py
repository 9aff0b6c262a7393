"""Any file system that Hadoop knows. No other code reaches into Hadoop."""
