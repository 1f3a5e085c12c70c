from tests.support.sandbox import box, open_box, tree  # noqa: F401
