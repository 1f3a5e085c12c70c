"""Loaded by every Python that a check starts. It then loads the module whose name it took."""

import os
import sys


def _start() -> None:
    import handrail_probe

    handrail_probe.install()
    here, path, this = os.path.dirname(__file__), sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [each for each in path if each != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
    finally:
        sys.path.insert(path.index(here) if here in path else 0, here)


if __name__ == "sitecustomize" and os.environ.get("HANDRAIL_PROJECT"):
    _start()
