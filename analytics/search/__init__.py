"""Ranked search over chunks of the published records. The index follows the snapshots, and can be rebuilt from them."""
