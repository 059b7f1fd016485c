"""Tables in text files and workbooks: bytes -> grid of cells -> table under a header -> AnnData."""
