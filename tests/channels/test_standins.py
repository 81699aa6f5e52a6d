"""The stand-ins are only worth testing against if they are as unforgiving as the platforms."""

from urllib.parse import parse_qsl, urlsplit

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError

from tests.standins.base import DAY, NotAllowed
from tests.standins.mturk import MTurk
from tests.standins.prolific import Prolific

pytestmark = pytest.mark.once

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/'
    '2006-07-14/ExternalQuestion.xsd"><ExternalURL>http://127.0.0.1/task/?a=1&amp;b=2</ExternalURL>'
    "<FrameHeight>0</FrameHeight></ExternalQuestion>"
)
STUDY = {
    "name": "Replies",
    "description": "<p>Write replies.</p>",
    "external_study_url": "http://127.0.0.1/p/?pid={{%PROLIFIC_PID%}}&session={{%SESSION_ID%}}",
    "prolific_id_option": "url_parameters",
    "total_available_places": 1,
    "estimated_completion_time": 10,
    "reward": 200,
    "completion_codes": [
        {"code": "DONE", "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
    ],
    "filters": [],
}


@pytest.fixture
def mturk():
    with MTurk() as mturk:
        yield mturk


@pytest.fixture
def aws(mturk, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return boto3.client(
        "mturk",
        endpoint_url=mturk.url,
        region_name="us-east-1",
        aws_access_key_id="testing",
        aws_secret_access_key="testing",
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )


@pytest.fixture
def prolific():
    with Prolific() as prolific:
        yield prolific


@pytest.fixture
def api(prolific):
    headers = {"Authorization": f"Token {prolific.token}"}
    with httpx.Client(base_url=prolific.url, headers=headers, trust_env=False) as client:
        yield client


def create_hit(aws, requirements=(), **changes):
    type_id = aws.create_hit_type(
        Title="Reply",
        Description="Write a reply.",
        Reward="0.51",
        AssignmentDurationInSeconds=600,
        AutoApprovalDelayInSeconds=3600,
        QualificationRequirements=requirements,
    )["HITTypeId"]
    params = {"HITTypeId": type_id, "LifetimeInSeconds": DAY, "Question": QUESTION, **changes}
    return aws.create_hit_with_hit_type(**params)["HIT"]["HITId"]


def accept(mturk, hit_id, worker_id):
    return dict(parse_qsl(urlsplit(mturk.accept(hit_id, worker_id)).query))["assignmentId"]


def publish(api, **changes):
    study_id = api.post("studies/", json=STUDY | changes).raise_for_status().json()["id"]
    api.post(f"studies/{study_id}/transition/", json={"action": "PUBLISH"}).raise_for_status()
    return study_id


def test_a_token_is_remembered_for_a_day_even_if_the_reply_was_lost(mturk, aws):
    mturk.fail_next("CreateHITWithHITType", "lose")
    with pytest.raises(ConnectionClosedError):
        create_hit(aws, UniqueRequestToken="once")
    [hit_id] = mturk.hits
    with pytest.raises(ClientError, match=f'The HIT with ID "{hit_id}" already exists') as caught:
        create_hit(aws, UniqueRequestToken="once")
    assert caught.value.response["TurkErrorCode"] == "AWS.MechanicalTurk.HitAlreadyExists"
    mturk.advance(DAY)
    assert create_hit(aws, UniqueRequestToken="once") != hit_id


@pytest.mark.parametrize(
    "changes",
    [
        {"UniqueRequestToken": "x" * 65},
        {"LifetimeInSeconds": 29},
        {"MaxAssignments": 100_000},
        {"Question": QUESTION.replace("&amp;", "&")},
        {"Question": QUESTION.replace("127.0.0.1", "example.org")},
    ],
)
def test_mturk_refuses_what_botocore_lets_through(mturk, aws, changes):
    with pytest.raises(ClientError, match="RequestError"):
        create_hit(aws, **changes)
    assert not mturk.hits


def test_hits_come_in_pages(aws):
    created = [create_hit(aws) for _ in range(11)]
    pages = list(aws.get_paginator("list_hits").paginate())
    assert [page["NumResults"] for page in pages] == [10, 1, 0]
    assert [hit["HITId"] for page in pages for hit in page["HITs"]] == created


def test_a_returned_assignment_id_pays_the_next_worker(mturk, aws):
    hit_id = create_hit(aws, MaxAssignments=3)
    assignment_id = accept(mturk, hit_id, "A1")
    mturk.give_back(hit_id, "A1")
    assert accept(mturk, hit_id, "A2") == assignment_id
    with pytest.raises(ClientError, match="Reviewable,Approved,Rejected"):
        aws.get_assignment(AssignmentId=assignment_id)
    with httpx.Client(base_url=mturk.url, trust_env=False) as browser:
        form = {"assignmentId": assignment_id}
        assert browser.post("/mturk/externalSubmit", data=form).status_code == 400
        assert "HIT submitted" in browser.post("/mturk/externalSubmit", data=form | {"a": "1"}).text
    mturk.advance(DAY)
    bonus = {"WorkerId": "A2", "AssignmentId": assignment_id, "BonusAmount": "0.10", "Reason": "Thanks"}
    aws.send_bonus(**bonus, UniqueRequestToken="once")
    with pytest.raises(ClientError, match="idempotency"):
        aws.send_bonus(**bonus, UniqueRequestToken="once")
    assert mturk.paid == [("reward", "A2", assignment_id, 51, 11), ("bonus", "A2", assignment_id, 10, 2)]
    assert aws.get_account_balance()["AvailableBalance"] == "9999.26"


def test_the_worker_site_offers_hits_only_to_those_who_qualify(mturk, aws):
    created = aws.create_qualification_type(Name="Out", Description="Out", QualificationTypeStatus="Active")
    kind = {"QualificationTypeId": created["QualificationType"]["QualificationTypeId"]}
    hit_id = create_hit(aws, [kind | {"Comparator": "DoesNotExist"}])
    aws.associate_qualification_with_worker(**kind, WorkerId="A1")
    with httpx.Client(base_url=mturk.url, follow_redirects=True, trust_env=False) as browser:
        assert "Preview" not in browser.get("/worker/?worker=A1").text
        assert "Preview" in browser.get("/worker/?worker=A2").text
        assert "ASSIGNMENT_ID_NOT_AVAILABLE" in browser.get(f"/worker/hit/?worker=A2&hit={hit_id}").text
        assert "workerId=A2" in browser.post(f"/worker/accept/?worker=A2&hit={hit_id}").text


@pytest.mark.parametrize(
    "changes",
    [
        {"reward": 133},
        {"maximum_allowed_time": 28},
        {"completion_code": "OLD"},
        {"prolific_id_option": "url"},
    ],
)
def test_prolific_names_the_field_it_refuses(api, changes):
    assert api.post("studies/", json=STUDY | changes).json()["error"]["detail"].keys() == changes.keys()


def test_submissions_come_in_pages_with_a_404_past_the_end(prolific, api):
    study_id = publish(api, total_available_places=21)
    for number in range(21):
        prolific.start(study_id, f"p{number}")
    first = api.get("submissions/", params={"study": study_id}).json()
    last = api.get(first["_links"]["next"]["href"]).json()
    assert [work["participant_id"] for work in last["results"]] == ["p20"]
    assert last["_links"]["next"]["href"] is None
    assert api.get("submissions/", params={"study": study_id, "page": 3}).status_code == 404


def test_a_resent_prolific_bonus_pays_again(prolific, api):
    study_id = publish(api)
    submission_id, _ = prolific.start(study_id, "p1")
    prolific.complete(submission_id, "DONE")
    rows = {"study_id": study_id, "csv_bonuses": f"{submission_id},0.50"}
    pay = f"bulk-bonus-payments/{api.post('submissions/bonus-payments/', json=rows).json()['id']}/pay/"
    prolific.bonus_delay = 60
    prolific.fail_next("POST bulk-bonus-payments/{id}/pay/", "throttle")
    prolific.fail_next("POST bulk-bonus-payments/{id}/pay/", "lose")
    assert api.post(pay).status_code == 429
    with pytest.raises(httpx.RemoteProtocolError):
        api.post(pay)
    assert api.post(pay).status_code == 202
    assert prolific.paid == [("bonus", "p1", submission_id, 50, 17)] * 2
    assert api.get(f"submissions/{submission_id}/").json()["bonus_payments"] == []
    prolific.advance(60)
    assert api.get(f"submissions/{submission_id}/").json()["bonus_payments"] == [50, 50]


def test_places_only_rise_and_that_reactivates_a_stopped_study(prolific, api):
    study_id = publish(api, total_available_places=2)
    path = f"studies/{study_id}/"
    api.post(f"{path}transition/", json={"action": "STOP"})
    with pytest.raises(NotAllowed):
        prolific.start(study_id, "p1")
    assert api.patch(path, json={"reward": 300}).status_code == 400
    assert api.patch(path, json={"total_available_places": 1}).status_code == 400
    assert "insufficient funds" in api.patch(path, json={"total_available_places": 10_000}).text
    assert api.patch(path, json={"total_available_places": 3}).json()["status"] == "ACTIVE"
    assert prolific.balance_cents == 1_000_000 - 3 * 267
