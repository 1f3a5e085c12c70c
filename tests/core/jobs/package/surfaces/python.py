"""Prints the API surface of an importable package, as importing it shows it."""

import importlib
import inspect
import json
import sys


def source_of(base):
    return getattr(sys.modules[base.__module__], "__file__", "built-in.py")


def describe(name, value):
    if not inspect.isclass(value):
        return {"name": name, "kind": "function" if inspect.isroutine(value) else "constant"}
    # What a class inherits from compiled code is in no source that could be parsed.
    compiled = [base for base in value.__mro__ if not source_of(base).endswith(".py")]
    unseen = {method for base in compiled for method in vars(base)}
    routines = inspect.getmembers(value, inspect.isroutine)
    own = value.__module__.split(".")[0] == sys.argv[1]
    methods = [each for each, _ in routines if own and each[0] != "_" and each not in unseen]
    unbound = staticmethod | classmethod
    static = [each for each in methods if isinstance(inspect.getattr_static(value, each), unbound)]
    instance = [each for each in methods if each not in static]
    return {"name": name, "kind": "class", "static_methods": static, "instance_methods": instance}


module = importlib.import_module(sys.argv[1])
names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
print(json.dumps([describe(name, getattr(module, name)) for name in names]))
