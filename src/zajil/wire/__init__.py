"""Build a request, guard its address, and send it."""
