"""Front ends: each reads one kind of schema, and makes layouts of it."""
