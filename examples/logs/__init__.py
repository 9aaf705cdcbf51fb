"""Logs of records: queried as columns, taken from MCAP, and sent over a connection."""
