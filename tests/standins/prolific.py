"""Prolific's REST API. Start it by hand with `python -m tests.standins.prolific`."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

from tests.standins import prolific_rules as rules
from tests.standins.base import DAY, Payment, run_by_hand
from tests.standins.prolific_market import Market, cost, fee, new_id
from tests.standins.prolific_rules import Refusal, fields, need, one_of, texts
from tests.standins.prolific_wire import (
    body_of,
    error,
    find,
    listed_group,
    listed_study,
    listed_submission,
    members_of,
    paged,
    reply,
)

PREFIX = "/api/v1/"
ROUTES = {}
STUDY_MOVES = {
    "PUBLISH": (["UNPUBLISHED"], "ACTIVE"),
    "PAUSE": (["ACTIVE"], "PAUSED"),
    "START": (["PAUSED", "AWAITING REVIEW"], "ACTIVE"),
    "STOP": (["ACTIVE", "PAUSED"], "COMPLETED"),
}
STATUS_FILTERS = (
    *("RESERVED", "ACTIVE", "AWAITING_REVIEW", "APPROVED"),
    *("REJECTED", "RETURNED", "TIMED-OUT", "SCREENED_OUT"),
)


def route(operation):
    def register(handler):
        ROUTES[operation] = (re.compile(operation.replace("{id}", "([^/]+)")), handler)
        return handler

    return register


class Prolific(Market):
    def __init__(self, port=0, token="test-token", currency="USD"):
        super().__init__(port)
        self.token = token
        self.currency = currency
        self.bonus_delay = 0
        self.workspaces = [{"id": new_id(), "title": "My workspace"}]
        self.projects = {}
        self.rejections = {}
        self._bonus_batches = {}
        self._user_id = new_id()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{PREFIX}"

    def outage(self, status):
        return error(status, "Request was throttled." if status == 429 else "Please try again later.")

    def respond(self, request):
        line = f"{request.method} {request.path.removeprefix(PREFIX)}"
        for operation, (pattern, handler) in ROUTES.items():
            if match := pattern.fullmatch(line):
                return self._call(operation, partial(self._act, handler, request, match.groups()))
        return self._call(line, lambda: error(404, "Not found."))

    def _act(self, handler, request, ids):
        if request.headers.get("Authorization") != f"Token {self.token}":
            return error(401, "Invalid token.")
        try:
            return reply(*handler(self, request, *ids))
        except Refusal as refusal:
            return error(refusal.status, refusal.detail)

    def _afford(self, cents):
        if cents > self.balance_cents:
            raise Refusal("The workspace has insufficient funds. Top up and try again.")

    def _workspace(self, workspace_id):
        return find({workspace["id"]: workspace for workspace in self.workspaces}, workspace_id)

    @route("GET users/me/")
    def _me(self, request):
        return 200, {"id": self._user_id, "email": "researcher@example.org", "currency_code": self.currency}

    @route("GET workspaces/")
    def _list_workspaces(self, request):
        return paged(request, self.workspaces)

    @route("GET workspaces/{id}/balance/")
    def _balance(self, request, workspace_id):
        self._workspace(workspace_id)
        free, held = self.balance_cents, sum(self._held.values())
        return 200, {"currency_code": self.currency, "total_balance": free + held, "available_balance": free}

    @route("GET workspaces/{id}/projects/")
    def _list_projects(self, request, workspace_id):
        self._workspace(workspace_id)
        return paged(request, (each for each in self.projects.values() if each["workspace"] == workspace_id))

    @route("POST workspaces/{id}/projects/")
    def _create_project(self, request, workspace_id):
        self._workspace(workspace_id)
        fields(body := body_of(request), {"title": str}, {"description": str})
        project = {**body, "id": new_id(), "workspace": workspace_id}
        self.projects[project["id"]] = project
        return 201, project

    @route("GET projects/{id}/studies/")
    def _list_studies(self, request, project_id):
        find(self.projects, project_id)
        studies = [study for study in self.studies.values() if study["project"] == project_id]
        return paged(request, map(listed_study, studies))

    def _checked(self, body):
        rules.check_study(body, self.currency, self.groups)
        if body.get("project"):
            one_of(body["project"], self.projects, "project")
        limit = body.get("maximum_allowed_time") or rules.shortest_limit(body["estimated_completion_time"])
        config = {"max_submissions_per_participant": 1, "max_concurrent_submissions": -1}
        return {
            **dict.fromkeys(rules.OPTIONAL),
            **body,
            "project": body.get("project") or next(iter(self.projects), None),
            "maximum_allowed_time": limit,
            "submissions_config": config | (body.get("submissions_config") or {}),
        }

    @route("POST studies/")
    def _create_study(self, request):
        study = self._checked(body_of(request))
        study.update(id=new_id(), status="UNPUBLISHED", date_created=self._stamp())
        self.studies[study["id"]] = study
        self._recount(study["id"])
        return 201, study

    @route("GET studies/{id}/")
    def _get_study(self, request, study_id):
        return 200, find(self.studies, study_id)

    @route("PATCH studies/{id}/")
    def _change_study(self, request, study_id):
        study, settable = find(self.studies, study_id), rules.REQUIRED | rules.OPTIONAL
        fields(body := body_of(request), {}, settable)
        changed = self._checked({name: study[name] for name in settable} | body)
        if study["status"] != "UNPUBLISHED":
            for name in body:
                need(name in rules.OPEN_AFTER_PUBLISHING, name, "This cannot change after publishing.")
            before, after = study["total_available_places"], changed["total_available_places"]
            need(after >= before, "total_available_places", "Places can only be increased.")
            if after > before:
                funded = study["places_taken"] if study_id in self._stopped else before
                self._afford(cost(study["reward"], after - funded))
                if study_id in self._stopped | self._full:
                    self._reactivate(study)
        study.update(changed)
        self._recount(study_id)
        return 200, study

    def _reactivate(self, study):
        self._stopped.discard(study["id"])
        self._full.discard(study["id"])
        study["status"] = "ACTIVE"

    @route("GET filters/")
    def _list_filters(self, request):
        choices = {
            "previous_studies_blocklist": {key: study["name"] for key, study in self.studies.items()},
        }
        listed = [
            {"filter_id": key, "title": title, "type": "range", "data_type": "integer", "min": 0, "max": most}
            for key, (title, most) in rules.RANGE_FILTERS.items()
        ] + [
            {"filter_id": key, "title": title, "type": "select", "choices": choices.get(key, own)}
            for key, (title, own) in (rules.CHOICE_FILTERS | rules.ID_FILTERS).items()
        ]
        return 200, {"results": listed}

    @route("POST eligibility-count/")
    def _count_eligible(self, request):
        fields(body := body_of(request), {"filters": list}, {"workspace_id": str})
        count = 200_000
        for entry in body["filters"]:
            rules.check_filter(entry, self.groups)
            count = len(entry["selected_values"]) if entry["filter_id"] == "custom_allowlist" else count // 2
        return 200, {"count": count if count >= 25 else 0}  # Smaller numbers are hidden, for privacy.

    @route("POST studies/{id}/transition/")
    def _move_study(self, request, study_id):
        study = find(self.studies, study_id)
        fields(body := body_of(request), {"action": str})
        one_of(action := body["action"], STUDY_MOVES, "action")
        sources, target = STUDY_MOVES[action]
        need(study["status"] in sources, "action", f"Cannot {action} a study that is {study['status']}.")
        if action == "PUBLISH":
            self._afford(study["total_cost"])
        if action == "START":
            self._reactivate(study)
        if action == "STOP":
            self._stopped.add(study_id)
        study["status"] = target
        self._recount(study_id)
        return 200, study

    @route("POST study-cost-calculator/")
    def _calculate(self, request):
        fields(body := body_of(request), {"reward": int, "total_available_places": int})
        for name, value in body.items():
            need(value > 0, name, "Ensure this value is at least 1.")
        return 200, {"total_cost": cost(body["reward"], body["total_available_places"])}

    @route("GET submissions/")
    def _list_submissions(self, request):
        need(study_id := request.query.get("study"), "study", "This field is required.")
        find(self.studies, study_id)
        found = self._by_study[study_id]
        if status := request.query.get("status"):
            one_of(status, STATUS_FILTERS, "status")
            found = [work for work in found if work["status"] == status.replace("_", " ")]
        return paged(request, map(listed_submission, found), numbered=True)

    @route("GET submissions/{id}/")
    def _get_submission(self, request, submission_id):
        return 200, find(self.submissions, submission_id)

    @route("POST submissions/{id}/transition/")
    def _move_submission(self, request, submission_id):
        work = find(self.submissions, submission_id)
        extras = dict.fromkeys(("message", "rejection_category", "completion_code"), str)
        fields(body := body_of(request), {"action": str}, extras)
        one_of(action := body["action"], ("APPROVE", "REJECT", "COMPLETE"), "action")
        if (action, work["status"]) == ("APPROVE", "APPROVED"):
            return 200, work
        source = "ACTIVE" if action == "COMPLETE" else "AWAITING REVIEW"
        need(work["status"] == source, "action", f"Cannot {action} a submission that is {work['status']}.")
        if action == "APPROVE":
            self._approve(work)
        elif action == "REJECT":
            one_of(body.get("rejection_category"), rules.REJECTION_CATEGORIES, "rejection_category")
            need(len(body.get("message") or "") >= 100, "message", "Write at least 100 characters.")
            self.rejections[submission_id] = body
            self._move(work, "REJECTED")
        else:
            actions = self._actions(work, body.get("completion_code"), "researcher")
            need(actions is not None, "completion_code", "The code's actor must be researcher.")
            self._finish(work, body["completion_code"], actions)
        return 200, work

    @route("POST submissions/{id}/request-return/")
    def _request_return(self, request, submission_id):
        work = find(self.submissions, submission_id)
        fields(body := body_of(request), {"request_return_reasons": list})
        texts(reasons := body["request_return_reasons"], "request_return_reasons")
        undecided = work["status"] in ("ACTIVE", "AWAITING REVIEW", "TIMED-OUT")
        need(undecided, "status", f"Cannot ask to return a submission that is {work['status']}.")
        self._ask_for_return(work, "\n".join(reasons))
        return 200, work

    @route("POST submissions/bonus-payments/")
    def _draft_bonuses(self, request):
        fields(body := body_of(request), {"study_id": str, "csv_bonuses": str})
        one_of(body["study_id"], self.studies, "study_id")
        known = {
            work[key]: work for work in self._by_study[body["study_id"]] for key in ("id", "participant")
        }
        rows = []
        for line in body["csv_bonuses"].splitlines():
            row = re.fullmatch(r"([^,]+), ?(\d+(?:\.\d\d?)?)", line)
            need(row and Decimal(row[2]), "csv_bonuses", f'"{line}" is not an id and an amount.')
            need(row[1] in known, "csv_bonuses", f"{row[1]} is not in this study.")
            rows.append((known[row[1]], int(Decimal(row[2]) * 100)))
        need(len(rows) <= 200, "csv_bonuses", "Send at most 200 rows.")
        self._bonus_batches[batch_id := new_id()] = rows
        amount, fees = sum(cents for _, cents in rows), sum(fee(cents) for _, cents in rows)
        return 201, {"id": batch_id, "amount": amount, "fees": fees, "vat": 0, "total_amount": amount + fees}

    @route("POST bulk-bonus-payments/{id}/pay/")
    def _pay_bonuses(self, request, batch_id):
        # Nothing marks the batch as paid: on Prolific the same id pays again.
        rows = find(self._bonus_batches, batch_id)
        self._afford(sum(cost(cents, 1) for _, cents in rows))
        for work, cents in rows:
            self._pay(Payment("bonus", work["participant"], work["id"], cents, fee(cents)))
            self._at(self.now() + self.bonus_delay, partial(work["bonus_payments"].append, cents))
        return 202, "The bonuses will be paid shortly."

    @route("POST messages/")
    def _send_message(self, request):
        fields(body := body_of(request), {"recipient_id": str, "study_id": str, "body": str})
        one_of(body["study_id"], self.studies, "study_id")
        took_part = [work["participant"] for work in self._by_study[body["study_id"]]]
        one_of(body["recipient_id"], took_part, "recipient_id")
        self._tell(body["recipient_id"], body["study_id"], body["body"])
        return 204, None

    @route("GET messages/")
    def _list_messages(self, request):
        user_id, after = request.query.get("user_id"), request.query.get("created_after")
        need(user_id or after, "user_id", "Give user_id or created_after.")
        found = [message for recipient, message in self._thread if user_id in (None, recipient)]
        if after:
            try:
                since = datetime.fromisoformat(after)
            except ValueError:
                raise Refusal({"created_after": ["Expected an ISO 8601 time."]}) from None
            since = since.replace(tzinfo=since.tzinfo or UTC)
            need(self.now() - since.timestamp() <= 30 * DAY, "created_after", "At most 30 days back.")
            found = [
                message for message in found if datetime.fromisoformat(message["datetime_created"]) > since
            ]
        return paged(request, ({"sender_id": self._user_id, **message} for message in found))

    @route("GET participant-groups/")
    def _list_groups(self, request):
        need(workspace_id := request.query.get("workspace_id"), "workspace_id", "This field is required.")
        self._workspace(workspace_id)
        groups = [group for group in self.groups.values() if group["workspace_id"] == workspace_id]
        return paged(request, map(listed_group, groups))

    @route("POST participant-groups/")
    def _create_group(self, request):
        body = body_of(request)
        fields(body, {"name": str, "workspace_id": str}, {"participant_ids": list, "description": str})
        self._workspace(body["workspace_id"])
        group = {**body, "id": new_id(), "participant_ids": []}
        if members := body.get("participant_ids"):
            texts(members, "participant_ids")
            self._join(group, members)
        self.groups[group["id"]] = group
        return 201, listed_group(group)

    @route("POST participant-groups/{id}/participants/")
    def _add_to_group(self, request, group_id):
        group = find(self.groups, group_id)
        fields(body := body_of(request), {"participant_ids": list})
        texts(body["participant_ids"], "participant_ids")
        self._join(group, body["participant_ids"])
        return 200, {"results": members_of(group)}

    @route("GET participant-groups/{id}/participants/")
    def _list_members(self, request, group_id):
        return paged(request, members_of(find(self.groups, group_id)))

    @route("DELETE participant-groups/{id}/participants/")
    def _remove_from_group(self, request, group_id):
        group = find(self.groups, group_id)
        fields(body := body_of(request), {"participant_ids": list})
        texts(leaving := body["participant_ids"], "participant_ids")
        group["participant_ids"] = [each for each in group["participant_ids"] if each not in leaving]
        return 200, {"results": members_of(group)}


def describe(prolific):
    return f"export REFLECT_PROLIFIC_URL={prolific.url}\nexport REFLECT_PROLIFIC_TOKEN={prolific.token}"


if __name__ == "__main__":
    run_by_hand(Prolific, describe)
