"""Find the changes to a JSON Schema that would break those who publish or receive its events."""

from zajil.core.schema_changes.comparing import Break, find_breaks

__all__ = ["Break", "find_breaks"]
