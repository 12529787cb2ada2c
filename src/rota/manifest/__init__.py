"""`rota apply`: a YAML file of teams, agents and routines, and making a server match it."""
