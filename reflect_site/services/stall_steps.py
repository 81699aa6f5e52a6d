"""The step that mends each kind of stall, as commands. The dashboard has a button or a line of its own."""

UNREAD_REPLY_STEP = (
    "Reflect keeps asking. If this lasts, see to it on the platform's own site, "
    "check the platform's address and credentials, and upgrade Reflect."
)
CONVERSE_AGAIN = (
    "Run `reflect converse {study}` again with the same options. It asks you to confirm the cost."
)
STEPS = {
    "late_sweep": "{how_to_start}",
    "unread_reply": UNREAD_REPLY_STEP,
    "unread_messages": UNREAD_REPLY_STEP,
    "empty_roster": "Add people with `reflect roster`, or run `reflect close {study} --batch {batch}`.",
    "stopped": "Mend that, then run `reflect resume {study} --batch {batch}`.",
    "stopped_on_platform": "Run `reflect close {study} --batch {batch}`, and launch its tasks again.",
    "draft": "Preview it there, then run `reflect publish {study} --batch {batch}`.",
    "restored": "Run `reflect sweep`.",
    "unconfirmed_places": "`reflect launch {study} --stage {stage} --fill-gaps` asks you to confirm that.",
    "unconfirmed_round": "Give the study a budget, with `reflect apply` or in its settings.",
    "over_budget": "Raise the study's budget, with `reflect apply` or in its settings.",
    "unlaunched": "Run `reflect launch {study} --stage {stage}`, with a --reward.",
    "unlaunched_gaps": "Run `reflect launch {study} --stage {stage} --fill-gaps`, with a --reward.",
    "unlaunched_round": "Run `reflect rate {study} --round {round}`, with a --reward.",
    "unconfirmed_talks": CONVERSE_AGAIN,
    "no_money_to_wait": CONVERSE_AGAIN,
    "model_cap": CONVERSE_AGAIN,
    "model_failing": "Mend that, then run `reflect resume {study} --batch {batch}`.",
    "model_restored": "Check the endpoint's bill, then run `reflect resume {study} --batch {batch}`.",
    "waiting_alone": (
        "Ask people to come at one time. Until then, run `reflect pause {study} --batch {batch}`."
    ),
    "held_work": "Release it in the admin, under Unreviewed Stage 1 work.",
    "job": "Mend that, then run `reflect sweep`, or start it again from the dashboard.",
}
