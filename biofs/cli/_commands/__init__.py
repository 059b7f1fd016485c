"""One module for each command. Its ``register`` adds the parser."""
