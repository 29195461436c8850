"""Comparison of stored JSON with current JSON, which may have additional keys."""

import math


def find_differences(expected, actual, relative_tolerance=0.0, path=""):
    """Yield a description of each key or value in `expected` that `actual` does not preserve."""
    match expected, actual:
        case dict(), dict():
            for key, value in expected.items():
                key_path = f"{path}.{key}"
                if key in actual:
                    yield from find_differences(value, actual[key], relative_tolerance, key_path)
                else:
                    yield f"{key_path} is missing"
        case list(), list() if len(expected) == len(actual):
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                yield from find_differences(*pair, relative_tolerance, f"{path}[{index}]")
        case float(), float() if math.isclose(
            expected, actual, rel_tol=relative_tolerance, abs_tol=relative_tolerance**2
        ):
            pass
        case _ if expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
            yield f"{path}: expected {expected!r:.200}, got {actual!r:.200}"
