"""After a run: the one change that would give the user what they probably meant, and applying or dismissing it."""
