"""How far a fitted theta can be trusted: standard errors, and what makes them undefined."""
