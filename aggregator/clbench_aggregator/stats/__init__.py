"""The rules of the statistics: what counts, how it is summarised, and what is flagged."""
