"""The server's limits, each far above real use. A report's own are in `clbench_schemas.report`."""

PAGE_ROWS = 100
MAX_PAGE_ROWS = 10_000
# One request of an import; the command splits larger ones.
MAX_IMPORT_BYTES = 16 * 1024 * 1024
# Uploads from one address in a minute. A machine sends one for each device.
UPLOADS_PER_MINUTE = 120
# Uploads waiting for the disk.
MAX_QUEUED_UPLOADS = 512
# Queries waiting for their turn, and those among them that may take seconds.
MAX_QUEUED_QUERIES = 256
MAX_QUEUED_COSTLY = 16
# Within the 1,024 files that a process may usually have open.
MAX_CONNECTIONS = 900
# Bodies being received or stored, all together; and likewise answers not yet taken.
MAX_HELD_BYTES = 64 * 1024 * 1024
# A request's line and headers.
MAX_HEAD_BYTES = 32 * 1024
# Requests sent on one connection ahead of their turn.
MAX_PIPELINED = 32
# To send a whole request, and to take any more of an answer.
CLIENT_SECONDS = 30
# DuckDB's share of memory, which leaves Python room within a gigabyte. More spills to disk.
MEMORY_MB = 256
