"""The client side of OpenID Connect: discovery, and the code flow with PKCE."""
