"""What published corpora call each of our fields. Ours comes first, and then the likeliest."""

from collections.abc import Container, Sequence

DIALOGUE_IDS = [
    "dialogue_id",
    "conversation_id",
    "conv_id",
    "dialog_id",
    "transcript_id",
    "conversation_hash",
]
# In a row of one turn, a plain `id` may be the turn's own, so it comes last.
IDS_IN_A_TURN_ROW = [*DIALOGUE_IDS, "id"]
TURNS = [
    "turns",
    "messages",
    "dialogue",
    "conversations",
    "conversation",
    "dialog",
    "utterances",
    "log",
    "chat",
]
TEXT = ["text", "content", "value", "utterance", "utterance_text", "message"]
SPEAKER = ["speaker", "role", "from", "interlocutor"]
TURN_NUMBER = ["turn", "utterance_id", "utterance_idx", "turn_id", "turn_index"]
PROMPT = ["prompt", "instruction"]
HOLDS_TEXT = {*TURNS, *TEXT, *PROMPT, "turn_1", "answer_1", "response_1"}
ALL = {*HOLDS_TEXT, *DIALOGUE_IDS, *SPEAKER, *TURN_NUMBER, "id", "context", "base_turn", "speakers"}


def first_of(names: Sequence[str], present: Container[str]) -> str:
    """Empty if none is there."""
    return next((name for name in names if name in present), "")
