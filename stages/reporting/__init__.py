"""Telling people how things stand: status, progress, failures, and the dashboard's figures."""
