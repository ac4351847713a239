"""Plans, quotas, what each workspace has used, and whether the operator lets it send."""
