"""The aggregator: identity, importers, store, statistics, API, pages and CLI."""
