"""An HTTP/1.1 server in which whatever a caller can hold is bounded, and shared out. llhttp does the parsing.

A library's server cannot do this, since it gives out connections and buffers without asking whose they are. uvicorn
allows it only to a subclass of its internals, and Granian keeps its connections out of Python's reach.
"""
