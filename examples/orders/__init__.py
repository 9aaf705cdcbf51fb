"""An order service whose messages use Python's own types, and a Node program that answers them."""
