"""Parsing HTML, and what a page shows apart from its main text: encoding, directives, media, false pages."""
