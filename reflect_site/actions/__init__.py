"""The researcher's use cases. Commands, the admin's forms and Python's methods are made from these."""

from reflect_site.actions import (
    batches,
    conversing,
    labels,
    launching,
    loading,
    members,
    notifications,
    packs,
    pay,
    rating,
    rounds,
    runs,
    sharing,
    studies,
    team,
    tokens,
    unloading,
    visits,
    workers,
)
from reflect_site.actions.base import Action

ACTIONS: dict[str, type[Action]] = {
    action.named(): action
    for module in (
        loading,
        studies,
        packs,
        members,
        tokens,
        notifications,
        launching,
        conversing,
        batches,
        pay,
        visits,
        workers,
        rating,
        team,
        rounds,
        labels,
        unloading,
        runs,
        sharing,
    )
    for action in module.ACTIONS
}
