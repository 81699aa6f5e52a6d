"""What MTurk accepts: botocore's service model, and the limits that only the documentation gives."""

import operator
import re
import time
from functools import cache
from xml.etree import ElementTree

import botocore.session

from tests.standins.base import DAY, is_secure

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
QUESTION = f"{{{SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}"
LOCALE = "00000000000000000071"
MASTERS = "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH"
# Every worker is in the US, with 99% of 1,000 HITs approved, and has opted in to adult content.
PROFILE = {
    LOCALE: {"Country": "US"},
    "000000000000000000L0": 99,
    "00000000000000000040": 1000,
    "00000000000000000060": 1,
}
ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}
TYPES = {
    "structure": [dict],
    "list": [list],
    "string": [str],
    "integer": [int],
    "long": [int],
    "boolean": [bool],
    "timestamp": [int, float],
}
LIMITS = {
    "Title": (1, 128),
    "Description": (1, 2000),
    "Keywords": (0, 1000),
    "AssignmentDurationInSeconds": (30, 365 * DAY),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY),
    "LifetimeInSeconds": (30, 365 * DAY),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
    "QualificationRequirements": (0, 10),
    "IntegerValues": (0, 15),
    "LocaleValues": (0, 30),
    "RequesterAnnotation": (0, 255),
    "RequesterFeedback": (0, 1024),
    "Reason": (1, float("inf")),
    "Subject": (1, 200),
    "MessageText": (1, 4096),
    "WorkerIds": (1, 100),
}


class Refusal(Exception):
    def __init__(self, message, code="InvalidParameterValue", kind="RequestError"):
        self.body = {"__type": kind, "Message": message}
        if kind == "RequestError":
            self.body["Message"] += f" ({int(time.time() * 1000)})"
            self.body["TurkErrorCode"] = f"AWS.MechanicalTurk.{code}"


@cache
def model():
    return botocore.session.get_session().get_service_model("mturk")


def check(value, shape, name="request"):
    """botocore leaves maximums, patterns and enums to the service, so they are checked here."""
    if type(value) not in TYPES[shape.type_name]:
        raise Refusal(f"{name} must be of type {shape.type_name}.")
    rules = shape.metadata
    size = len(value) if isinstance(value, str | list | dict) else value
    low, high = LIMITS.get(name, (rules.get("min", size), rules.get("max", size)))
    if not low <= size <= high:
        raise Refusal(f"The size of {name}, {size}, is out of range.")
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        raise Refusal(f"{name} must match {rules['pattern']}.")
    if "enum" in rules and value not in rules["enum"]:
        raise Refusal(f"{name} must be one of {rules['enum']}.")
    if name == "RequesterFeedback" and re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", value):
        raise Refusal("RequesterFeedback contains a control character.")
    if shape.type_name == "list":
        for item in value:
            check(item, shape.member, f"{name} item")
    if shape.type_name == "structure":
        if missing := set(shape.required_members) - set(value):
            raise Refusal(f"Missing from {name}: {sorted(missing)}.", "MissingParameter")
        for key, member in value.items():
            if key not in shape.members:
                raise Refusal(f"Unknown parameter {key}.")
            check(member, shape.members[key], key)


def external_url(question):
    if len(question.encode()) > 65_535:
        raise Refusal("Question is longer than 65,535 bytes.")
    try:
        root = ElementTree.fromstring(question)
    except ElementTree.ParseError as error:
        raise Refusal(f"There was an error parsing the XML question: {error}", "XMLParseError") from None
    names = ["ExternalQuestion", "ExternalURL", "FrameHeight"]
    if [node.tag for node in root.iter()] != [QUESTION + name for name in names] or len(root) != 2:
        raise Refusal("The question does not follow the ExternalQuestion schema.", "XMLParseError")
    url, height = ((node.text or "").strip() for node in root)
    if not height.isdecimal():
        raise Refusal("FrameHeight must be a whole number.", "XMLParseError")
    if not is_secure(url):
        raise Refusal("ExternalURL must use HTTPS.")
    return url


def check_requirement(requirement, own_types):
    kind, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
    if kind not in {*PROFILE, MASTERS, *own_types}:
        raise Refusal(f"QualificationType {kind} does not exist.", "QualificationTypeDoesNotExist")
    if "ActionsGuarded" in requirement and "RequiredToPreview" in requirement:
        raise Refusal("ActionsGuarded cannot be combined with RequiredToPreview.")
    right, wrong = ("LocaleValues", "IntegerValues") if kind == LOCALE else ("IntegerValues", "LocaleValues")
    count = len(requirement.get(right, []))
    fits = {"Exists": count == 0, "DoesNotExist": count == 0, "In": count > 0, "NotIn": count > 0}
    if not fits.get(comparator, count == 1) or requirement.get(wrong):
        raise Refusal(f"The values do not suit the comparator {comparator} on {kind}.")
    if kind == LOCALE and comparator in ORDERINGS:
        raise Refusal(f"Locales cannot be compared with {comparator}.")
    for locale in requirement.get("LocaleValues", []):
        if not re.fullmatch("[A-Z]{2}", locale["Country"]):
            raise Refusal(f"{locale['Country']} is not an ISO 3166 country code.")
        if "Subdivision" in locale and locale["Country"] != "US":
            raise Refusal("Subdivision is for US states only.")


def meets(requirement, granted):
    value = (PROFILE | granted).get(requirement["QualificationTypeId"])
    comparator = requirement["Comparator"]
    if value is None:
        return comparator == "DoesNotExist"
    if comparator in ("Exists", "DoesNotExist"):
        return comparator == "Exists"
    wanted = requirement.get("IntegerValues") or requirement["LocaleValues"]
    if comparator in ORDERINGS:
        return ORDERINGS[comparator](value, wanted[0])
    return (value in wanted) == (comparator in ("EqualTo", "In"))
