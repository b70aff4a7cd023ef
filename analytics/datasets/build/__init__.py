"""The job that builds a dataset: a module for each step, and what those share."""
