"""Collecting torch's objects, as it loads and at the exit, would double the cost of each mutant."""

import atexit
import gc

gc.disable()
atexit.register(gc.freeze)
