"""What the Rota services share, the Python client and the command line."""
