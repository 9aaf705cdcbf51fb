"""A format that is declared in Python, read by C++, and then extended."""
