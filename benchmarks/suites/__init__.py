"""One module for each suite. Its ``run(data)`` yields the rows of a table."""
