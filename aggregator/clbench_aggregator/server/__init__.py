"""The HTTP server: one process, one writer, and statistics refreshed behind the commits."""
