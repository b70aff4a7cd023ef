"""What `stages` must hear of, since `sites` may not import it."""

from django.dispatch import Signal

pausing_changed = Signal()  # with `sites`, inside the transaction of the import that pauses or resumes them
