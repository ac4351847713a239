"""How long a tenant keeps each kind of record, and the job that applies it."""
