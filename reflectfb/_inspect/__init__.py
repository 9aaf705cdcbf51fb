"""What is in a buffer: where its bytes go, the value at a path, and how two differ."""
