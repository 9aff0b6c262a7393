"""What several commands use. Settings are imported for `--help`, so their own imports stay light."""
