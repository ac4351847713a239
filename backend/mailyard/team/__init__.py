"""The people of a workspace: members, invitations, and the mailboxes that are theirs."""
