"""The HTTP API: a thin layer over `zajil.actions`, with one file for each resource."""
