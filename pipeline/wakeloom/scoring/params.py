"""Params of the evaluate stage."""

from wakeloom.params import Section, param


class EvaluateParams(Section):
    alarms_per_hour: float = param(0.5, "the budget of false alarms that sets the threshold", gt=0, strict=True)
    refractory_seconds: float = param(1.0, "rest after a firing", ge=0.1, le=10, strict=True)
    stream_hours: float = param(
        10.0, "continuous talk mixed for validation and for the test, at most", ge=0, le=1000, strict=True
    )
