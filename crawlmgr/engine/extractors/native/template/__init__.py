"""A site's template: the blocks that it repeats round its content, learnt from some of its pages."""
