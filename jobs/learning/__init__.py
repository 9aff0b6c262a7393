"""The steps of the `features` job."""
