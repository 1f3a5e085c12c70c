"""The names of files and folders that are kept from agents wherever a person's folder is shown."""

import re

_SECRET = re.compile(
    r"""
    \.env(\..*)? | .*\.env | \.envrc | \.dev\.vars | handrail\.toml | \.mcp\.json
    | \.(netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|vault-token)
    | \.(ssh|aws|azure|gnupg|kube|docker|secrets)
    | id_(rsa|dsa|ecdsa|ed25519) | .*\.(pem|key|p12|pfx|jks|keystore|tfstate|tfvars)
    | \.?(credentials|secrets?)\.(json|toml|ya?ml) | service[-_]?account.*\.json
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLES = (".example", ".sample", ".template", ".dist")


def is_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name)) and not name.lower().endswith(_SAMPLES)
