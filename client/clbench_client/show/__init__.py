"""Everything the volunteer reads."""
