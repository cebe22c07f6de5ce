"""The aggregator under load, beside Datasette. Run `python -m benchmarks.aggregator --help`."""
