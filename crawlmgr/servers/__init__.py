"""Reaching the broker and the cache, and asking any server without hanging or showing its password."""
