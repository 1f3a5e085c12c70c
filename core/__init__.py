import sys

from handrail.core.base.old_imports import Finder

sys.meta_path.insert(0, Finder)
