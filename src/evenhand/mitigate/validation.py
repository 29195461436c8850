"""Range validation for the estimators' parameters, which are not settings."""

from numbers import Real

from evenhand.exceptions import InputError, Parameter, quote_value


def validate_open_interval(name: str, value: object, low: float = 0, high: float = 1) -> float:
    """Return `value` as a float. Raises InputError unless `low` < `value` < `high`."""
    if not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(
            t"{Parameter(name)} must be a number between {low} and {high}, exclusive; "
            t"got {quote_value(value)}."
        )
    return float(value)
