"""Readers for the files that users bring. None of them needs Spark."""
