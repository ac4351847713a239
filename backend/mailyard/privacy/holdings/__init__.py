"""Where a person's data lies. Each module finds its share once, to export it and to erase it."""
