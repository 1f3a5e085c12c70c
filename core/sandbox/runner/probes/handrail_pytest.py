"""The plugin through which pytest's results reach the engine."""

from __future__ import annotations

import os
from typing import Any

from handrail_probe import begin, end, in_project, say


def pytest_configure(config: Any) -> None:
    options = config.option
    if not (options.help or options.version or options.markers) and begin():
        config.pluginmanager.register(_Listener(config), "handrail")


class _Listener:
    def __init__(self, config: Any) -> None:
        self._config = config

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._say(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            self._say(report)

    def pytest_unconfigure(self) -> None:
        for plugin in self._config.pluginmanager.get_plugins():
            file = in_project(getattr(plugin, "__file__", ""))
            if file and any(name.startswith("pytest_") for name in vars(plugin)):
                hooks = {"pytest_runtest_makereport", "pytest_runtest_call", "pytest_pyfunc_call"}
                hooks |= {"pytest_runtest_protocol", "pytest_sessionfinish", "pytest_runtestloop"}
                for name in sorted(hooks & vars(plugin).keys()):
                    say("meddled", file, f"plugs into {name}")
        end()

    def _say(self, report: Any) -> None:
        if report.skipped and hasattr(report, "context"):  # One subtest, and not its test.
            return
        file, mark, rest = report.nodeid.partition("::")
        file = in_project(os.path.join(str(self._config.rootdir), file)) or file
        lines = str(report.longrepr).splitlines() if report.failed else []
        why = next((line[1:] for line in lines if line.startswith("E ")), "".join(lines[-1:]))
        say(report.outcome, f"{file}{mark}{rest}", why[:300])
