"""The volunteer's client: find devices, measure, show, keep and upload."""

__version__ = "0.1.0"
