"""Back ends: each reads layouts, and makes classes or one kind of schema of them."""
