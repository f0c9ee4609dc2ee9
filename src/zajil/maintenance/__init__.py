"""Chores. Each is one bounded pass, safe to run in any number of processes at once, so none needs a leader."""
