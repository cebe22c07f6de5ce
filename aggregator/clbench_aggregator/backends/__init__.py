"""The two ways to reach a database: open its file, or ask the server that holds it."""
