"""One module of settings per command. They are imported for `--help`, so their own imports stay light."""
