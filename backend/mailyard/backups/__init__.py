"""One file that holds an embedded install, and the way back from it."""
