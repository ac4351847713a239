"""The second factor of a person or a mailbox: codes from an authenticator app, and recovery codes."""
