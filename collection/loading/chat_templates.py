"""A chat as one text, with the special tokens that a model's template puts around each message."""

import re

from collection.loading.records import Fields

# ChatML, Llama 3, Gemma, Zephyr, Phi and NeMo name the role. Llama 2 and Mistral have a token for each.
OPENING = re.compile(
    r"<\|im_start\|>([^\n<]{1,100})|<\|start_header_id\|>(\w+)<\|end_header_id\|>|<start_of_turn>(\w+)"
    r"|<\|(system|user|assistant)\|>|(\[/?INST\]|<</?SYS>>)|<extra_id_[01]>(System|User|Assistant)\n"
)
ROLES = {"[INST]": "user", "[/INST]": "assistant", "<<SYS>>": "system", "<</SYS>>": "user"}
OTHER_TOKEN = re.compile(
    r"<\|(?:im_end|im_sep|eot_id|begin_of_text|end_of_text|endoftext|end)\|>|<(?:end_of_turn|bos|eos|/?s)>"
)
# HelpSteer has NeMo's tokens between a prompt's messages, and none before the first.
NEMO_USER, NEMO_REPLY = "<extra_id_1>User\n", "\n<extra_id_1>Assistant\n"


def opens_with_a_role(text: str) -> bool:
    """Whether only other tokens, such as padding, come before the first message."""
    first = OPENING.search(text)
    return first is not None and not OTHER_TOKEN.sub("", text[: first.start()]).strip()


def is_templated(text: object) -> bool:
    return isinstance(text, str) and (opens_with_a_role(text) or NEMO_REPLY in text)


def templated_messages(text: str) -> list[Fields]:
    """Lists the messages. A role with no text is the cue for a reply, and so is none."""
    text = text if opens_with_a_role(text) else NEMO_USER + text
    openings = list(OPENING.finditer(text))
    ends = [*(each.start() for each in openings[1:]), len(text)]
    messages = []
    for opening, end in zip(openings, ends, strict=True):
        role = next(filter(None, opening.groups()))
        if content := OTHER_TOKEN.sub("", text[opening.end() : end]).strip():
            messages.append({"role": ROLES.get(role, role), "content": content})
    return messages
