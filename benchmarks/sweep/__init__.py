"""What the suites ``sizes`` and ``sizes_searches`` share."""
