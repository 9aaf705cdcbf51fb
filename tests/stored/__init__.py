"""Files that earlier releases wrote, and programs written for them. Never edit or replace these.

Each release has a folder of its own. `write.py` says how to add the next.
"""
