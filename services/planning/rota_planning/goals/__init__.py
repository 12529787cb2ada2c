"""Goals, their measures and their pace."""
