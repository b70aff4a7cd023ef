"""Features for a second opinion: how a block's neighbours, relatives and lookalikes fared in the first."""

import numpy as np

from crawlmgr.engine.extractors.native.choosing.features import shared_share
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout, running_total, sum_by


def measure_context(layout: Layout, chances: Floats) -> Floats:
    size = layout.size
    kept = chances * size
    amounts = np.array([kept, size, chances, np.ones(layout.count)])
    totals, in_boxes = running_total(amounts), layout.in_boxes(amounts)
    all_kept = totals[0, -1] + 1
    rows = [chances, chances - chances.max(), *(layout.shifted(chances, by) for by in (-2, -1, 1, 2))]
    rows += [chances[layout.heading], totals[0, :-1] / all_kept, 1 - totals[0, 1:] / all_kept]
    rows += [np.full(layout.count, all_kept), np.full(layout.count, (kept * chances).sum() / all_kept)]

    for first, last in ((-4, -1), (1, 4), (-15, -1), (1, 15)):
        sums = layout.window(totals, first, last)
        rows.append(sums[0] / (sums[1] + 1))
    for group in layout.groups:
        others = in_boxes.take(group, axis=1) - amounts
        rows += [others[0] / (others[1] + 1), others[2] / (others[3] + 0.01), others[0] / all_kept]
    for labels in (layout.lookalikes, layout.section):
        others_kept = sum_by(labels, kept) - kept
        rows += [(others_kept + chances) / (sum_by(labels, size) - size + 1), others_kept / all_kept]

    # The one box that would be the best answer if it had to be taken whole.
    best = int(np.argmax(in_boxes[0] / (in_boxes[1] + all_kept)))
    rows += [layout.distance_from(best), np.full(layout.count, in_boxes[0, best] / all_kept)]
    rows.append(shared_share(layout, int(np.argmax(kept))) / (layout.box_share[best] + 0.01))

    is_likely = chances > 0.6
    last_likely = np.maximum.accumulate(np.where(is_likely, layout.index, -1000))
    next_likely = np.minimum.accumulate(np.where(is_likely, layout.index, layout.count + 1000)[::-1])[::-1]
    rows += [layout.index - layout.shifted(last_likely, -1), layout.shifted(next_likely, 1) - layout.index]
    return np.array(rows)
