"""Backups: a consistent checkpoint of the database and the files, in a form that any installation can restore."""
