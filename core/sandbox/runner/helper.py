"""Calls one function of this package as a command: JSON arguments in, one JSON line out.

Any further arguments are folders to import from.
"""

import json
import sys
from importlib import import_module

MARK = "\nhandrail-result "


def main() -> None:
    sys.path += sys.argv[3:]
    module, _, function = sys.argv[1].partition(".")
    result = getattr(import_module(f".{module}", __package__), function)(**json.loads(sys.argv[2]))
    print(MARK + json.dumps(result), flush=True)
