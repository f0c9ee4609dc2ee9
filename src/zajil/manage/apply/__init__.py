"""Configuration as code: apply what files declare, whole or not at all, and export it."""
