"""The parts of the report: its figures, and its page."""
