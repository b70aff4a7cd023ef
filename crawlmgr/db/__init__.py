"""Using SQLite and PostgreSQL alike: transactions, fast inserts and migrating."""
