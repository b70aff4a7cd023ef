"""Removing what has expired or was deleted, but never during a backup."""
