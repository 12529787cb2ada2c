"""Messages: storing, listing, marking and streaming them."""
