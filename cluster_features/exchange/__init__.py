"""Predictive exchange clustering of words, on one machine or on Spark executors."""
