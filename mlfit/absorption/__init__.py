"""Fixed effects: a coefficient for every level of some columns, found without ever making their indicators."""
