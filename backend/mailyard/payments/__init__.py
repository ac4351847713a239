"""Paying for a plan, through Stripe. The plans, their limits and the counts are `usage`'s."""
