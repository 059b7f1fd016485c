"""What biofs reads from an AnnData's annotations, and what it stores there."""
