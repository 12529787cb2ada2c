"""Teams and agents."""
