"""Rebuilding the starter models."""
