import handrail.core  # noqa: F401  It keeps old imports working.
