"""The one owner of the DuckDB file: reports, and the tables derived from them."""
