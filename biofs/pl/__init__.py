"""Plots of what :mod:`biofs.get` returns.

Each takes ``key``, the ``key_added`` of the tool whose result it draws; ``ax``, to draw into axes of your own; and
``show``. A plot in a figure of its own is shown, and returns ``None``. With ``show=False`` or ``ax`` it returns its
axes or, if there are several, their figure.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
