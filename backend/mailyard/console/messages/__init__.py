"""Finding any message of any workspace. Only its envelope and its fate are read out, never its words."""
