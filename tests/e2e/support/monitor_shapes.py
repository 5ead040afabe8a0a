"""The fields and types that clients of Microsoft's dotnet-monitor 10 expect. A reply has these, and no others.

A shape is a type, a pattern for a string, a tuple of alternatives, a list of one shape, or a dict: of members, or with
the key `str`, of anything.
"""

import re

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
SPAN = re.compile(r"(\d+\.)?\d\d:\d\d:\d\d(\.\d+)?")
TEXT = (str, None)

_WHO = {"pid": int, "uid": UUID, "name": TEXT}
PROCESSES = [_WHO | {"isDefault": bool}]
PROCESS = _WHO | dict.fromkeys(
    ["commandLine", "operatingSystem", "processArchitecture", "managedEntryPointAssemblyName"], TEXT
)
ENVIRONMENT = {str: str}
INFO = {
    "version": TEXT,
    "runtimeVersion": TEXT,
    "diagnosticPortMode": re.compile("Connect|Listen"),
    "diagnosticPortName": TEXT,
    "capabilities": [{"name": str, "enabled": bool}],
}
_RULE = {"state": re.compile("Running|ActionExecuting|Throttled|Finished"), "stateReason": TEXT}
RULES = {str: _RULE}
RULE = (
    _RULE
    | dict.fromkeys(["lifetimeOccurrences", "slidingWindowOccurrences", "actionCountLimit"], int)
    | dict.fromkeys(
        ["actionCountSlidingWindowDurationLimit", "slidingWindowDurationCountdown", "ruleFinishedCountdown"],
        (SPAN, None),
    )
)
_SUMMARY = {
    "operationId": UUID,
    "createdDateTime": TIME,
    "status": re.compile("Starting|Running|Stopping|Succeeded|Failed|Cancelled"),
    "process": _WHO,
    "egressProviderName": TEXT,
    "isStoppable": bool,
    "tags": [str],
}
OPERATIONS = [_SUMMARY]
OPERATION = _SUMMARY | {"resourceLocation": TEXT, "error": ({"code": TEXT, "message": TEXT}, None)}
PROBLEM = {"title": str, "status": int, "detail": str}

READING = {"timestamp": TIME, "counterType": re.compile("Metric|Rate"), "value": (int, float)} | dict.fromkeys(
    ["provider", "name", "displayName", "unit", "tags", "meterTags", "instrumentTags"], str
)
_FRAME = {"methodToken": int, "moduleVersionId": UUID, "hidden": bool} | dict.fromkeys(
    ["methodName", "typeName", "moduleName"], str
)
STACKS = {"stacks": [{"threadId": int, "threadName": str, "frames": [_FRAME]}]}
EXCEPTION = dict.fromkeys(["typeName", "moduleName", "message"], str) | {
    "id": int,
    "timestamp": TIME,
    "innerExceptions": [{"id": int}],
    "stack": {"threadId": int, "threadName": str, "frames": [_FRAME | {"parameterTypes": [str]}]},
}


def fits(value, shape):
    if isinstance(shape, tuple):
        return any(fits(value, alternative) for alternative in shape)
    if isinstance(shape, list):
        return type(value) is list and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        members = dict.fromkeys(value, shape[str]) if str in shape and type(value) is dict else shape
        return type(value) is dict and value.keys() == members.keys() and all(fits(value[k], members[k]) for k in value)
    if isinstance(shape, re.Pattern):
        return type(value) is str and bool(shape.fullmatch(value))
    return value is None if shape is None else type(value) is shape


def shaped(value, shape):
    assert fits(value, shape), f"{value} is not of the shape {shape}"
    return value
