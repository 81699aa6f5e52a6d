"""MTurk's requester API. Start it by hand with `python -m tests.standins.mturk`."""

import json
import re

from botocore import xform_name

from tests.standins import mturk_site
from tests.standins.base import DAY, Payment, Reply, run_by_hand
from tests.standins.mturk_market import Market, Slots, cents, dollars, fee, new_id
from tests.standins.mturk_rules import Refusal, check, check_requirement, external_url, model

TARGET = "MTurkRequesterServiceV20170117."
CONTENT_TYPE = "application/x-amz-json-1.1"
SIGNATURE = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/\d{8}/us-east-1/mturk-requester/aws4_request, "
    r"SignedHeaders=\S+, Signature=[0-9a-f]{64}"
)


def reply(status, body):
    return Reply(status, json.dumps(body), {"Content-Type": CONTENT_TYPE})


def paged(name, items, params):
    token = re.fullmatch(r"page:(\d+)", params.get("NextToken", "page:0"))
    if not token:
        raise Refusal("NextToken is not valid.")
    start = int(token[1])
    page = list(items)[start : start + params.get("MaxResults", 10)]
    # A token follows every page that has results, so a listing ends with an empty page.
    more = {"NextToken": f"page:{start + len(page)}"} if page else {}
    return {name: page, "NumResults": len(page), **more}


def find(records, key, kind):
    if key not in records:
        raise Refusal(f"{kind} {key} does not exist.", f"{kind}DoesNotExist")
    return records[key]


def wrong_status(allowed):
    return Refusal(f"This operation can be called with a status of: {allowed}", "InvalidAssignmentState")


class MTurk(Market):
    def __init__(self, port=0, access_key="testing"):
        super().__init__(port)
        self.access_key = access_key
        self.hit_types = {}
        self.qualification_types = {}
        self._bonuses = []
        self._tokens = {}

    def outage(self, status):
        if status == 429:
            return reply(400, {"__type": "ThrottlingException", "message": "Rate exceeded"})
        return reply(status, {"__type": "ServiceFault", "Message": "The service is unavailable."})

    def respond(self, request):
        if (request.method, request.path) != ("POST", "/"):
            return mturk_site.respond(self, request)
        operation = request.headers.get("X-Amz-Target", "").removeprefix(TARGET)
        return self._call(operation, lambda: self._act(operation, request))

    def _act(self, operation, request):
        try:
            signature = SIGNATURE.fullmatch(request.headers.get("Authorization", ""))
            if not signature or signature[1] != self.access_key:
                message = "The security token included in the request is invalid."
                raise Refusal(message, kind="UnrecognizedClientException")
            handler = getattr(self, f"_api_{xform_name(operation)}", None)
            if not handler or operation not in model().operation_names:
                raise Refusal(f"The stand-in has no {operation}.", kind="UnknownOperationException")
            params = json.loads(request.body)
            check(params, model().operation_model(operation).input_shape)
            return reply(200, handler(params) or {})
        except json.JSONDecodeError:
            return reply(400, {"__type": "SerializationException"})
        except Refusal as refusal:
            return reply(400, refusal.body)

    def _recall(self, scope, token):
        moment, result = self._tokens.get((scope, token), (0, None))
        return result if self.now() - moment < DAY else None

    def _remember(self, scope, token, result=True):
        if token is not None:
            self._tokens[scope, token] = (self.now(), result)

    def _refuse_repeat(self, scope, token):
        if self._recall(scope, token):
            raise Refusal(f'The idempotency token "{token}" has already been processed.', "DuplicateRequest")

    def _afford(self, amount):
        if amount > self.balance_cents:
            message = "This Requester has insufficient funds in their account to complete this transaction."
            raise Refusal(message, "InsufficientFunds")

    def _assignment(self, params):
        if params["AssignmentId"] in self._working:
            raise wrong_status("Reviewable,Approved,Rejected")
        return find(self._submitted, params["AssignmentId"], "Assignment")

    def _api_get_account_balance(self, params):
        return {"AvailableBalance": dollars(self.balance_cents)}

    def _api_create_hit_type(self, params):
        values = {"AutoApprovalDelayInSeconds": 30 * DAY, "QualificationRequirements": [], **params}
        values["Reward"] = dollars(cents(values["Reward"]))
        for requirement in values["QualificationRequirements"]:
            check_requirement(requirement, self.qualification_types)
        type_id = next((key for key, known in self.hit_types.items() if known == values), new_id())
        self.hit_types[type_id] = values
        return {"HITTypeId": type_id}

    def _api_create_hit_with_hit_type(self, params):
        token = params.get("UniqueRequestToken")
        if earlier := self._recall("create", token):
            raise Refusal(f'The HIT with ID "{earlier}" already exists.', "HitAlreadyExists")
        hit_type = find(self.hit_types, params["HITTypeId"], "HITType")
        url = external_url(params.get("Question", ""))
        places, reward = params.get("MaxAssignments", 1), cents(hit_type["Reward"])
        slots = Slots(url, reward, fee(reward, places))
        self._afford(places * (reward + slots.fee))
        hit_id = new_id()
        self._slots[hit_id] = slots
        self.hits[hit_id] = {
            **hit_type,
            **{key: params[key] for key in ("HITTypeId", "Question", "RequesterAnnotation") if key in params},
            "HITId": hit_id,
            "HITGroupId": params["HITTypeId"],
            "HITReviewStatus": "NotReviewed",
            "CreationTime": self.now(),
            "MaxAssignments": places,
        }
        self._expire_at(hit_id, self.now() + params["LifetimeInSeconds"])
        self._remember("create", token, hit_id)
        return {"HIT": self.hits[hit_id]}

    def _api_get_hit(self, params):
        return {"HIT": find(self.hits, params["HITId"], "HIT")}

    def _api_list_hits(self, params):
        return paged("HITs", self.hits.values(), params)

    def _api_create_additional_assignments_for_hit(self, params):
        hit, slots = find(self.hits, params["HITId"], "HIT"), self._slots[params["HITId"]]
        token, more = params.get("UniqueRequestToken"), params["NumberOfAdditionalAssignments"]
        self._refuse_repeat("extend", token)
        if hit["MaxAssignments"] < 10 <= hit["MaxAssignments"] + more:
            message = "HITs created with fewer than 10 assignments cannot be extended to have 10 or more."
            raise Refusal(message, "InvalidMaximumAssignmentsIncrease")
        self._afford(more * (slots.reward + slots.fee))
        hit["MaxAssignments"] += more
        self._recount(hit["HITId"])
        self._remember("extend", token)

    def _api_update_expiration_for_hit(self, params):
        hit, slots = find(self.hits, params["HITId"], "HIT"), self._slots[params["HITId"]]
        token = f"{hit['HITId']}-{params['ExpireAt']}"
        self._refuse_repeat("expire", token)
        if hit["Expiration"] <= self.now() < params["ExpireAt"]:
            self._afford(hit["NumberOfAssignmentsAvailable"] * (slots.reward + slots.fee))
        # A moment in the past means now, unless the HIT had expired already.
        self._expire_at(hit["HITId"], max(params["ExpireAt"], min(hit["Expiration"], self.now())))
        self._remember("expire", token)

    def _api_list_assignments_for_hit(self, params):
        submitted = find(self._slots, params["HITId"], "HIT").submitted
        wanted = params.get("AssignmentStatuses")
        matches = [work for work in submitted if not wanted or work["AssignmentStatus"] in wanted]
        return paged("Assignments", matches, params)

    def _api_get_assignment(self, params):
        work = self._assignment(params)
        return {"Assignment": work, "HIT": self.hits[work["HITId"]]}

    def _api_approve_assignment(self, params):
        work = self._assignment(params)
        if work["AssignmentStatus"] == "Rejected" and params.get("OverrideRejection"):
            if self.now() - work["SubmitTime"] > 30 * DAY:
                raise Refusal("The assignment was submitted over 30 days ago.", "InvalidAssignmentState")
            slots = self._slots[work["HITId"]]
            self._afford(slots.reward + slots.fee)
        elif work["AssignmentStatus"] != "Submitted":
            raise wrong_status("Submitted")
        if "RequesterFeedback" in params:
            work["RequesterFeedback"] = params["RequesterFeedback"]
        self._approve(work)

    def _api_reject_assignment(self, params):
        work, feedback = self._assignment(params), params["RequesterFeedback"]
        if work["AssignmentStatus"] != "Submitted":
            raise wrong_status("Submitted")
        if not feedback:
            raise Refusal("RequesterFeedback is required.", "MissingParameter")
        work.update(AssignmentStatus="Rejected", RejectionTime=self.now(), RequesterFeedback=feedback)
        self._recount(work["HITId"])

    def _api_send_bonus(self, params):
        token, amount = params.pop("UniqueRequestToken", None), cents(params["BonusAmount"])
        self._refuse_repeat("bonus", token)
        work = self._assignment(params)
        if work["WorkerId"] != params["WorkerId"]:
            raise Refusal(f"Worker {params['WorkerId']} did not submit that assignment.")
        if not amount:
            raise Refusal("BonusAmount must be above zero.")
        self._afford(amount + fee(amount))
        self._pay(Payment("bonus", work["WorkerId"], work["AssignmentId"], amount, fee(amount)))
        self._bonuses.append((work, {**params, "BonusAmount": dollars(amount), "GrantTime": self.now()}))
        self._remember("bonus", token)

    def _api_list_bonus_payments(self, params):
        if ("HITId" in params) == ("AssignmentId" in params):
            raise Refusal("Give either HITId or AssignmentId.")
        kind, records = ("HIT", self.hits) if "HITId" in params else ("Assignment", self._submitted)
        key = f"{kind}Id"
        find(records, params[key], kind)
        return paged(
            "BonusPayments", [paid for work, paid in self._bonuses if work[key] == params[key]], params
        )

    def _api_notify_workers(self, params):
        known = {work["WorkerId"] for work in self.assignments if work["AssignmentStatus"] != "Submitted"}
        self.messages.extend((who, params["MessageText"]) for who in params["WorkerIds"] if who in known)
        failure = {
            "NotifyWorkersFailureCode": "HardFailure",
            "NotifyWorkersFailureMessage": "You have not approved or rejected any work by this worker.",
        }
        failures = [{**failure, "WorkerId": who} for who in params["WorkerIds"] if who not in known]
        return {"NotifyWorkersFailureStatuses": failures}

    def _api_create_qualification_type(self, params):
        if any(known["Name"] == params["Name"] for known in self.qualification_types.values()):
            message = "You have already created a QualificationType with this name."
            raise Refusal(message, "QualificationTypeAlreadyExists")
        created = {
            **params,
            "QualificationTypeId": new_id(),
            "CreationTime": self.now(),
            "IsRequestable": True,
        }
        self.qualification_types[created["QualificationTypeId"]] = created
        return {"QualificationType": created}

    def _api_list_qualification_types(self, params):
        query = params.get("Query", "").lower()
        matches = [
            known
            for known in self.qualification_types.values()
            if any(query in known.get(key, "").lower() for key in ("Name", "Description", "Keywords"))
        ]
        return paged("QualificationTypes", matches, params)

    def _api_associate_qualification_with_worker(self, params):
        type_id, worker_id = params["QualificationTypeId"], params["WorkerId"]
        name = find(self.qualification_types, type_id, "QualificationType")["Name"]
        self.qualifications[worker_id][type_id] = params.get("IntegerValue", 1)
        if params.get("SendNotification", True):
            self.messages.append((worker_id, f"You have been granted the qualification {name}."))


def describe(mturk):
    return (
        f"export REFLECT_MTURK_ENDPOINT={mturk.url}\n"
        f"export AWS_ACCESS_KEY_ID={mturk.access_key}\n"
        "export AWS_SECRET_ACCESS_KEY=testing\n"
        "export AWS_EC2_METADATA_DISABLED=true\n"
        f"# Work on the HITs at {mturk.url}/worker/?worker=AWORKER1"
    )


if __name__ == "__main__":
    run_by_hand(MTurk, describe)
