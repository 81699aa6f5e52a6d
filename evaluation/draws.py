"""Seeded choices that depend on the data alone, so that every command draws the same contexts."""

import hashlib
import json

from collection.models import Dialogue, Study


def lot(study: Study, *about: object) -> bytes:
    return hashlib.sha256(json.dumps([study.seed, *about]).encode()).digest()


def contexts_in_drawn_order(study: Study) -> list[Dialogue]:
    dialogues = study.dialogues.filter(withdrawn=False).exclude(base_turn=None)
    return sorted(dialogues, key=lambda each: lot(study, "context", each.fingerprint))
