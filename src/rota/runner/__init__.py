"""`rota agent run`: any command as an agent."""
