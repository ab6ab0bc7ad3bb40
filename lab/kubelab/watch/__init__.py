"""Holds a server that has no audit stream against a replay of the full log."""
