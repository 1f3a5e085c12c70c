"""Keeps Python's garbage collector from holding up the screen.

A full collection visits every class and function that is loaded. With a model's SDK among them,
that is a tenth of a second in which no key is read.
"""

import gc
import sys

MANY_MODULES = 50


class Collector:
    """Does nothing unless collection is off, as the command leaves it for a quicker start."""

    def __init__(self) -> None:
        self._in_charge = not gc.isenabled()
        self._modules = 0

    def spare_what_is_loaded(self) -> None:
        """What was imported stays for good, so no collection need visit it again."""
        if self._in_charge and len(sys.modules) >= self._modules + MANY_MODULES:
            self._modules = len(sys.modules)
            gc.freeze()
            gc.enable()
