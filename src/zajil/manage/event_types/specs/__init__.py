"""OpenAPI and AsyncAPI documents: event types are read from them, and the catalogue is written as one. No I/O."""
