"""Prolific's state, and what participants and the clock do to it."""

import secrets
from collections import Counter, defaultdict
from datetime import UTC, datetime

from tests.standins.base import DAY, NotAllowed, Payment, StandIn


def new_id():
    return secrets.token_hex(12)


def fee(cents):
    return -(-cents // 3)


def cost(reward, places):
    return (reward + fee(reward)) * places


def fill(url, participant_id, study_id, submission_id):
    for name, value in {
        "PROLIFIC_PID": participant_id,
        "STUDY_ID": study_id,
        "SESSION_ID": submission_id,
    }.items():
        url = url.replace("{{%" + name + "%}}", value)
    return url


class Market(StandIn):
    def __init__(self, port=0):
        super().__init__(port)
        self.studies = {}
        self.submissions = {}
        self.groups = {}
        self._by_study = defaultdict(list)
        self._thread = []
        # The status alone cannot tell a stopped study from a full one.
        self._stopped, self._full = set(), set()
        # Prolific's docs differ on what a full study reads once a place is freed. It is never ACTIVE.
        self.status_after_freeing = "AWAITING REVIEW"

    def has_place(self, study_id, participant_id):
        with self.current():
            study, everyone = self.studies[study_id], self._by_study[study_id]
            config = study["submissions_config"]
            # Returned and timed-out attempts count too: nobody gets a second try at one place.
            own = [work["status"] for work in everyone if work["participant"] == participant_id]
            working = sum(work["status"] == "ACTIVE" for work in everyone)
            return (
                study["status"] == "ACTIVE"
                and study["places_taken"] < study["total_available_places"]
                and "ACTIVE" not in own
                and not 0 < config["max_submissions_per_participant"] <= len(own)
                and not 0 < config["max_concurrent_submissions"] <= working
                and all(self._passes(entry, participant_id) for entry in study["filters"])
            )

    def start(self, study_id, participant_id):
        with self.current():
            if not self.has_place(study_id, participant_id):
                raise NotAllowed(f"Study {study_id} has no place for {participant_id}.")
            study = self.studies[study_id]
            work = {
                "id": new_id(),
                "study_id": study_id,
                "participant": participant_id,
                "status": "ACTIVE",
                "started_at": self._stamp(),
                "completed_at": None,
                "entered_code": None,
                "return_requested": None,
                "bonus_payments": [],
            }
            self.submissions[work["id"]] = work
            self._by_study[study_id].append(work)
            self._recount(study_id)
            deadline = self.now() + 60 * study["maximum_allowed_time"]
            self._at(deadline, lambda: work["status"] == "ACTIVE" and self._move(work, "TIMED-OUT"))
            return work["id"], fill(study["external_study_url"], participant_id, study_id, work["id"])

    def complete(self, submission_id, code):
        with self.current():
            work = self._in_status(submission_id, "ACTIVE")
            self._finish(work, code, self._actions(work, code, "participant") or [])

    def give_back(self, submission_id):
        with self.current():
            self._move(self._in_status(submission_id, "ACTIVE", "AWAITING REVIEW", "TIMED-OUT"), "RETURNED")

    def time_out(self, submission_id):
        with self.current():
            self._move(self._in_status(submission_id, "ACTIVE"), "TIMED-OUT")

    def write(self, participant_id, study_id, text):
        """A participant writes to the researcher."""
        with self.current():
            self._record_message(participant_id, study_id, text, sender_id=participant_id)

    def raise_reward(self, study_id, cents):
        """An adjustment on Prolific's site, which also makes up the difference to those who were paid."""
        with self.current():
            self.studies[study_id]["reward"] = cents
            for index, paid in enumerate(self.paid):
                if paid.kind == "reward" and self.submissions[paid.submission_id]["study_id"] == study_id:
                    self.balance_cents -= cost(cents, 1) - cost(paid.cents, 1)
                    self.paid[index] = paid._replace(cents=cents, fee_cents=fee(cents))
            self._recount(study_id)

    def preview_url(self, study_id):
        return fill(self.studies[study_id]["external_study_url"], new_id(), new_id(), new_id()[:12])

    def _stamp(self):
        return datetime.fromtimestamp(self.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def _in_status(self, submission_id, *allowed):
        work = self.submissions[submission_id]
        if work["status"] not in allowed:
            raise NotAllowed(f"Submission {submission_id} is {work['status']}.")
        return work

    def _passes(self, entry, participant_id):
        kind, values = entry["filter_id"], entry.get("selected_values")
        if kind.startswith("participant_group_"):
            member = any(participant_id in self.groups[group]["participant_ids"] for group in values)
            return member == kind.endswith("allowlist")
        if kind == "previous_studies_blocklist":
            return all(
                work["participant"] != participant_id for key in values for work in self._by_study[key]
            )
        if kind == "custom_blocklist":
            return participant_id not in values
        return kind != "custom_allowlist" or participant_id in values

    def _actions(self, work, code, actor):
        for known in self.studies[work["study_id"]]["completion_codes"]:
            if known["code"] == code and known.get("actor", "participant") == actor:
                return known["actions"]
        return None

    def _finish(self, work, code, actions):
        work.update(entered_code=code, completed_at=self._stamp())
        self._move(work, "AWAITING REVIEW")
        self._at(self.now() + 21 * DAY, lambda: work["status"] == "AWAITING REVIEW" and self._approve(work))
        for action in actions:
            group = self.groups.get(action.get("participant_group"))
            match action["action"]:
                case "AUTOMATICALLY_APPROVE":
                    self._approve(work)
                case "REQUEST_RETURN":
                    self._ask_for_return(work, action["return_reason"])
                case "ADD_TO_PARTICIPANT_GROUP":
                    self._join(group, [work["participant"]])
                case "REMOVE_FROM_PARTICIPANT_GROUP" if work["participant"] in group["participant_ids"]:
                    group["participant_ids"].remove(work["participant"])

    def _join(self, group, participant_ids):
        group["participant_ids"] = list(dict.fromkeys(group["participant_ids"] + participant_ids))

    def _tell(self, participant_id, study_id, text):
        self.messages.append((participant_id, text))
        self._record_message(participant_id, study_id, text)

    def _record_message(self, participant_id, study_id, text, **sender):
        """The fields are those that Prolific's own client reads. Its specification has `sent_at` instead."""
        message = {
            "id": new_id(),
            "body": text,
            "datetime_created": self._stamp(),
            "type": "message",
            "channel_id": f"{participant_id}-channel",
            "data": {"study_id": study_id, "category": "other"},
        }
        self._thread.append((participant_id, message | sender))

    def _ask_for_return(self, work, reason):
        work["return_requested"] = self._stamp()
        self._tell(work["participant"], work["study_id"], reason)

    def _approve(self, work):
        reward = self.studies[work["study_id"]]["reward"]
        self._pay(Payment("reward", work["participant"], work["id"], reward, fee(reward)))
        self._move(work, "APPROVED")

    def _move(self, work, status):
        work["status"] = status
        self._recount(work["study_id"])

    def _recount(self, study_id):
        study = self.studies[study_id]
        count = Counter(work["status"] for work in self._by_study[study_id])
        places, finished = study["total_available_places"], count["AWAITING REVIEW"] + count["APPROVED"]
        study["places_taken"] = finished + count["ACTIVE"] + count["PROCESSING"]
        study["number_of_submissions"] = count.total()
        study["total_cost"] = cost(study["reward"], places)
        if study["status"] == "UNPUBLISHED":
            return
        ended = "AWAITING REVIEW" if count["AWAITING REVIEW"] else "COMPLETED"
        if study_id in self._stopped:
            study["status"], places = ended, study["places_taken"]
        elif finished >= places:
            study["status"] = ended
            self._full.add(study_id)
        elif study_id in self._full:
            study["status"] = self.status_after_freeing
        self._hold(study_id, cost(study["reward"], places - count["APPROVED"]))
