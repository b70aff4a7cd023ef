"""Commands that query and export, and what they share."""
