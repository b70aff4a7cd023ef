"""Telling people how things stand: status, progress, failures, advice, and the dashboard's figures."""
