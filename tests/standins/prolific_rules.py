"""What Prolific accepts in a request."""

import math
import re

from tests.standins.base import is_secure

REQUIRED = {
    "name": str,
    "description": str,
    "external_study_url": str,
    "prolific_id_option": str,
    "total_available_places": int,
    "estimated_completion_time": int,
    "reward": int,
    "completion_codes": list,
    "filters": list,
}
OPTIONAL = {
    "project": str,
    "internal_name": str,
    "metadata": str,
    "maximum_allowed_time": int,
    "device_compatibility": list,
    "content_warnings": list,
    "content_warning_details": str,
    "submissions_config": dict,
}
OPEN_AFTER_PUBLISHING = {"internal_name", "total_available_places", "submissions_config"}
MINIMUM_HOURLY = {"USD": 800, "GBP": 600}
TAGS = ("b", "i", "em", "strong", "s", "u", "h1", "h2", "ol", "ul", "li", "p")
CODE_TYPES = (
    *("COMPLETED", "FAILED_ATTENTION_CHECK", "FOLLOW_UP_STUDY", "GIVE_BONUS", "INCOMPATIBLE_DEVICE"),
    *("NO_CONSENT", "OTHER", "FIXED_SCREENOUT", "SCREENED_IN", "SCREENED_OUT"),
)
# Screen-out and dynamic payments are left out because an ordinary workspace does not have them.
ACTIONS = {
    "MANUALLY_REVIEW": {},
    "AUTOMATICALLY_APPROVE": {},
    "REQUEST_RETURN": {"return_reason": str},
    "ADD_TO_PARTICIPANT_GROUP": {"participant_group": str},
    "REMOVE_FROM_PARTICIPANT_GROUP": {"participant_group": str},
}
REJECTION_CATEGORIES = (
    *("TOO_QUICKLY", "TOO_SLOWLY", "FAILED_INSTRUCTIONS", "INCOMP_LONGITUDINAL", "FAILED_CHECK"),
    *("LOW_EFFORT", "MALINGERING", "NO_CODE", "BAD_CODE", "NO_DATA", "UNSUPP_DEVICE", "OTHER"),
)
GROUP_FILTERS = ("participant_group_allowlist", "participant_group_blocklist")
CHOICE_FILTERS = {
    "fluent-languages": (
        "Fluent languages",
        {"19": "English", "23": "French", "25": "German", "64": "Spanish"},
    ),
    "current-country-of-residence": (
        "Current Country of Residence",
        {"0": "United Kingdom", "1": "United States", "3": "Germany", "118": "Kenya", "120": "Korea, South"},
    ),
    "student-status": ("Student Status", {"0": "Yes", "1": "No"}),
}
ID_FILTERS = {
    "custom_allowlist": ("Custom allowlist", {}),
    "custom_blocklist": ("Custom blocklist", {}),
    "previous_studies_blocklist": ("Exclude participants from other studies", {}),
}
RANGE_FILTERS = {
    "approval_rate": ("Approval Rate", 100),
    "approval_numbers": ("Number of previous submissions", 10**6),
    "age": ("Age", 100),
}
FILTERS = (*GROUP_FILTERS, *CHOICE_FILTERS, *RANGE_FILTERS, *ID_FILTERS)


class Refusal(Exception):
    def __init__(self, detail, status=400):
        self.detail, self.status = detail, status


def need(condition, name, reason):
    if not condition:
        raise Refusal({name: [reason]})


def one_of(value, choices, name):
    need(value in tuple(choices), name, f'"{value}" is not a valid choice.')


def fields(body, required, optional=None):
    """Unknown fields are refused, because a misspelt one would otherwise go unnoticed."""
    need(isinstance(body, dict), "non_field_errors", "Expected an object.")
    known = required | (optional or {})
    for name in required:
        need(body.get(name) not in (None, ""), name, "This field is required.")
    for name, value in body.items():
        need(name in known, name, "Unknown field.")
        need(value is None or type(value) is known[name], name, f"Expected {known[name].__name__}.")


def texts(values, name):
    need(values and all(value and isinstance(value, str) for value in values), name, "Expected strings.")


def shortest_limit(minutes):
    return math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes))


def check_study(study, currency, groups):
    fields(study, REQUIRED, OPTIONAL)
    for name in ("total_available_places", "estimated_completion_time", "reward"):
        need(study[name] > 0, name, "Ensure this value is at least 1.")
    minutes, hourly = study["estimated_completion_time"], MINIMUM_HOURLY[currency]
    reason = f"The reward must be at least {hourly / 100:.2f} {currency} per hour."
    need(study["reward"] * 60 >= hourly * minutes, "reward", reason)
    if (limit := study.get("maximum_allowed_time")) is not None:
        reason = f"Must be at least {shortest_limit(minutes)} minutes, and under 24 hours."
        need(shortest_limit(minutes) <= limit < 24 * 60, "maximum_allowed_time", reason)
    url = study["external_study_url"]
    need(is_secure(url), "external_study_url", "Enter a valid HTTPS URL.")
    one_of(study["prolific_id_option"], ("url_parameters", "question", "not_required"), "prolific_id_option")
    if study["prolific_id_option"] == "url_parameters":
        need("{{%PROLIFIC_PID%}}" in url, "external_study_url", "The URL lacks {{%PROLIFIC_PID%}}.")
    for tag in re.findall(r"</?([a-zA-Z]\w*)", study["description"]):
        need(tag.lower() in TAGS, "description", f"The tag {tag} is not supported.")
    for device in study.get("device_compatibility") or []:
        one_of(device, ("desktop", "tablet", "mobile"), "device_compatibility")
    one_of(study.get("content_warnings") or [], ([], ["sensitive"], ["explicit"]), "content_warnings")
    config = study.get("submissions_config") or {}
    fields(config, {}, {"max_submissions_per_participant": int, "max_concurrent_submissions": int})
    for name, value in config.items():
        need(value and value >= -1, name, "Must be positive, or -1 for no limit.")
    for code in study["completion_codes"]:
        check_code(code, groups)
    codes = [code["code"] for code in study["completion_codes"]]
    need(codes and len(set(codes)) == len(codes), "completion_codes", "Give one or more distinct codes.")
    for entry in study["filters"]:
        check_filter(entry, groups)


def check_code(code, groups):
    fields(code, {"code": str, "code_type": str, "actions": list}, {"actor": str})
    one_of(code["code_type"], CODE_TYPES, "code_type")
    one_of(code.get("actor", "participant"), ("participant", "researcher"), "actor")
    for action in code["actions"]:
        need(isinstance(action, dict), "actions", "Expected an object.")
        one_of(action.get("action"), ACTIONS, "action")
        fields(action, {"action": str, **ACTIONS[action["action"]]})
        if "participant_group" in action:
            one_of(action["participant_group"], groups, "participant_group")
    both = {"MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE"} <= {action["action"] for action in code["actions"]}
    need(not both, "actions", "MANUALLY_REVIEW cannot be combined with AUTOMATICALLY_APPROVE.")


def check_filter(entry, groups):
    fields(entry, {"filter_id": str}, {"selected_values": list, "selected_range": dict})
    kind = entry["filter_id"]
    one_of(kind, FILTERS, "filter_id")
    if kind in RANGE_FILTERS:
        need(entry.get("selected_range"), kind, "This filter takes selected_range.")
        fields(entry["selected_range"], {}, {"lower": int, "upper": int})
        return
    texts(entry.get("selected_values"), kind)
    for value in entry["selected_values"]:
        need(kind not in GROUP_FILTERS or value in groups, kind, f"No participant group has the id {value}.")
        need(
            kind not in CHOICE_FILTERS or value in CHOICE_FILTERS[kind][1],
            kind,
            f'"{value}" is not a choice id.',
        )
