"""The variables that a command gets: those known to be harmless, and those that settings name."""

import os
import re
from collections.abc import Collection
from fnmatch import translate

from handrail.core.base.redaction import redact

TOOLCHAIN_VARIABLES = (
    *("PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "GOROOT", "JAVA_HOME", "DOTNET_ROOT", "VOLTA_HOME"),
    *("RBENV_ROOT", "ASDF_DATA_DIR", "MISE_DATA_DIR", "UV_PYTHON_INSTALL_DIR", "CONDA_PREFIX"),
    "PLAYWRIGHT_BROWSERS_PATH",
)
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"),
)
_ALWAYS = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "LD_LIBRARY_PATH"),
    *("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "GOFLAGS", "DEVELOPER_DIR", "SDKROOT"),
    *TOOLCHAIN_VARIABLES,
    *CERTIFICATE_VARIABLES,
)
MIRROR_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "GOPROXY"),
    *("npm_config_registry", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "YARN_REGISTRY"),
    *("PIP_TRUSTED_HOST", "PIP_FIND_LINKS", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS"),
    *("GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "YARN_NPM_REGISTRY_SERVER"),
    "pnpm_config_registry",
)
# The person's own proxy. A sandbox without the network reaches it through the engine's.
_WITH_NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *MIRROR_VARIABLES,
)
# An installer uses what its cache has, or fails at once. Left alone, npm tries for over a minute.
_WITHOUT_NETWORK = {
    "npm_config_fetch_retries": "0",
    "npm_config_prefer_offline": "true",
    "PIP_RETRIES": "1",  # With none, pip does not say that the network was the cause.
    "UV_HTTP_RETRIES": "0",
    "CARGO_NET_RETRY": "0",
}
_UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PYTHONUNBUFFERED": "1",
    # A file edited twice in one second keeps its time and often its size, and so its stale .pyc.
    "PYTHONDONTWRITEBYTECODE": "1",
    "UV_COMPILE_BYTECODE": "1",  # as pip does, so that installed packages still import quickly
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "UV_LINK_MODE": "copy",  # The cache is another mount.
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "POETRY_KEYRING_ENABLED": "false",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    # Or pnpm would install again before each script, wherever the install was made.
    "pnpm_config_verify_deps_before_run": "false",
}

URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")


def environment(opened: Collection[str], *, network: bool, mirrors: bool = False) -> dict[str, str]:
    """`opened` holds names, or patterns such as `PG*`. handrail's own keys pass in no case."""
    is_opened = _any_of(opened)
    harmless = _any_of(_ALWAYS + _WITH_NETWORK * network + MIRROR_VARIABLES * mirrors)
    passed = {
        name: value
        for name, value in os.environ.items()
        if is_opened.match(name) or (harmless.match(name) and not URL_WITH_LOGIN.search(value))
    }
    defaults = (
        {"PATH": os.defpath, "LANG": "C.UTF-8"}
        | _UNATTENDED
        | ({} if network else _WITHOUT_NETWORK)
    )
    return defaults | {name: value for name, value in passed.items() if redact(value) == value}


def download_variables() -> dict[str, str]:
    """The proxies, mirrors and certificates that a command with the network gets."""
    wanted = _WITH_NETWORK + CERTIFICATE_VARIABLES
    return {name: value for name, value in environment((), network=True).items() if name in wanted}


def _any_of(patterns: Collection[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")
