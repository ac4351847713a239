"""How people get into an account: sign-up, password reset, a new address, and sign-on."""
