"""A whole tenant at once: its export, and its deletion from every store."""
