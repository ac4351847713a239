"""After a restore, when the stores may be behind the world."""
