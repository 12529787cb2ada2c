"""The periodic work that firing workers tick."""
