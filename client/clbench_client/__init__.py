"""The volunteer's client: find devices, measure, show, keep and upload."""
