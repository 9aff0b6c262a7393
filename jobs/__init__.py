"""The command line: settings, the Spark session, reading, publishing, and one module per job."""
