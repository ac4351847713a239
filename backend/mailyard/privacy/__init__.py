"""Exporting and erasing one person, and letting old records go."""
