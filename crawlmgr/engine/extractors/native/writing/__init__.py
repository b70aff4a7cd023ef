"""From blocks of an outline to Markdown."""
