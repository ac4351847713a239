"""What the operator sees of the whole install, and does to it. Pages and commands both call it."""
