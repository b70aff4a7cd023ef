"""The fourth stage: decide which of the site's records are duplicates, make a snapshot of them, and publish it."""

from stages.execution.contract import Stage
from stages.execution.slices import Slice


class Dedupe(Stage):
    name = "dedupe"

    def work(self, slice: Slice) -> None:
        from stages.advising import keeping
        from stages.corpus.deduplication import Deduplication  # with numpy and pyarrow, which most commands do not need

        Deduplication(slice, keeping.consider).run()
