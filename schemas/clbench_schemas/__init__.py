"""What client and aggregator share: the metric catalogue, the report and the receipt.

Import from the modules: the catalogue loads without pydantic, which keeps `--help` quick.
"""
