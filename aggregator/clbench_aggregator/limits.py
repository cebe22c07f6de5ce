"""The server's limits, each far above real use. A report's own are in `clbench_schemas.report`."""

PAGE_ROWS = 100
MAX_PAGE_ROWS = 10_000
# One request of an import; the command splits larger ones.
MAX_IMPORT_BYTES = 16 * 1024 * 1024
# Uploads from one address in a minute. A machine sends one for each device.
UPLOADS_PER_MINUTE = 120
# Uploads waiting for the disk.
MAX_QUEUED_UPLOADS = 1024
# Bodies being received or stored, all together.
MAX_HELD_BYTES = 64 * 1024 * 1024
# Queries waiting for their turn.
MAX_QUEUED_QUERIES = 256
# A request's line and headers.
MAX_HEAD_BYTES = 32 * 1024
# To send a request's head, to send its body, and to take any more of an answer.
CLIENT_SECONDS = 30
# DuckDB's share of memory, which leaves Python room within a gigabyte. More spills to disk.
MEMORY_MB = 384
