"""One module for each tool. Each `parse` picks its own blocks out of a paste."""
