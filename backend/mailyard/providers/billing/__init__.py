"""The service that takes payments."""
