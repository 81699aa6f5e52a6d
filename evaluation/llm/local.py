"""A Hugging Face model or folder that runs in this process. Importing this module doesn't load torch."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from jinja2 import TemplateError

from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError, Remedy
from collection.lib.pretrained import cache_first, revision_of
from collection.lib.text import UNSTORABLE
from evaluation.llm.answer_forms import AnswerForm
from evaluation.llm.base import UNMETERED, Messages, Meter, Model, Progress, Reply, Request, Store
from evaluation.llm.lengths import Positions, positions_of

# Where no limit is set, a prompt leaves room for the first, and a reply that never ends stops at the second.
USUAL_REPLY, LONGEST_REPLY = 1024, 4096
TOO_LONG = "The instructions and the item don't fit the model's context."
SEED = 2022
NOT_FOR_GENERATE = {"model", "temperature", "max_tokens"}
SPECIAL_TOKENS = ["bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"]
ANOTHER_NAME = Remedy("To give this run another name", name=None)


def load_pretrained(name: str, revision: str = "") -> tuple[Any, Any]:
    """Returns the model and its tokenizer. The model has none of its maker's decoding rules."""
    import torch
    import transformers

    def load(name: str, **where: Any) -> tuple[Any, Any]:
        is_seq2seq = transformers.AutoConfig.from_pretrained(name, **where).is_encoder_decoder
        kind = transformers.AutoModelForSeq2SeqLM if is_seq2seq else transformers.AutoModelForCausalLM
        # The weights come last, so that a cache which has them has the rest.
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
        return kind.from_pretrained(name, dtype=torch.float32, **where), tokenizer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, tokenizer = cache_first(load, name, revision, if_changed=ANOTHER_NAME)
    # `generate` takes whatever it isn't given from here. BlenderBot's rules would forbid copying a marker
    # from the input, and would force an end token onto a reply that was cut off.
    tokens = {key: getattr(model.generation_config, key, None) for key in SPECIAL_TOKENS}
    model.generation_config = transformers.GenerationConfig(**tokens)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    tokenizer.truncation_side = "left"  # The end of a dialogue matters most.
    return model, tokenizer


class LocalModel(Model):
    def __init__(
        self, name: str, *, at_once: int = 8, is_chat: bool = True, longest_input: int | None = None
    ) -> None:
        """Names the model. Without `is_chat`, a message is its whole input, as in fine-tuning."""
        self.name, self.at_once, self.is_chat, self.notices = name, at_once, is_chat, []
        self.longest_input, self.revision = longest_input, ""
        self.on_use: Callable[[str], None] = lambda revision: None

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        import torch

        model, tokenizer = load_pretrained(self.name, self.revision)
        tokenizer.padding_side = "right" if model.config.is_encoder_decoder else "left"
        torch.manual_seed(SEED)
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return model.to(device).eval(), tokenizer

    @cached_property
    def positions(self) -> Positions:
        return positions_of(self.loaded[0].config, self.loaded[1])

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def complete_all(
        self,
        requests: Iterable[Request],
        settings: dict[str, Any],
        *,
        store: Store,
        after: Progress,
        meter: Meter = UNMETERED,
    ) -> None:
        for batch in in_chunks(requests, self.at_once):
            replies = self.replies(batch, settings)
            self.revision = self.revision or revision_of(self.name)
            self.on_use(self.revision)
            store(list(zip(batch, replies, strict=True)))
            after(len(batch))

    @property
    def has_template(self) -> bool:
        return self.is_chat and bool(self.loaded[1].chat_template)

    def replies(self, batch: list[Request], settings: dict[str, Any]) -> list[Reply]:
        """Answers a batch. A prompt that can't be made to fit is refused, as an endpoint would refuse it."""
        form = AnswerForm(batch[0].choices, self.loaded[1]) if batch[0].choices else None
        most = form.length if form else settings.get("max_tokens")
        room = self.longest_input or self.positions.room_for_input(most or USUAL_REPLY)
        fitted = [self.fitting(each, room) for each in batch]
        prompts = list(filter(None, fitted))
        written = iter(self.written(prompts, room, most, form, settings) if prompts else [])
        return [
            replace(next(written), shortened=None if messages is request.messages else messages)
            if messages
            else Reply(TOO_LONG, cut_off=False, refused=True)
            for request, messages in zip(batch, fitted, strict=True)
        ]

    def fitting(self, request: Request, room: int) -> Messages | None:
        """The longest version that fits. A fine-tuned model's input is cut later, as it was in training."""
        for messages in chain([request.messages], request.shorter):
            tokens = self.loaded[1](self.text_of(messages), add_special_tokens=not self.has_template)
            fits = len(tokens["input_ids"]) <= room
            if fits or not self.is_chat:
                if not fits or messages is not request.messages:
                    self.notice(
                        f"Some prompts are longer than the model's {room:,} tokens, "
                        "so their earliest turns or examples were left out."
                    )
                return messages
        self.notice(f"Some prompts don't fit the model's {room:,} tokens, even without their history.")
        return None

    def written(
        self,
        batch: list[Messages],
        room: int,
        most: int | None,
        form: AnswerForm | None,
        settings: dict[str, Any],
    ) -> list[Reply]:
        model, tokenizer = self.loaded
        inputs = tokenizer(
            list(map(self.text_of, batch)),
            return_tensors="pt",
            padding=True,
            truncation=True,
            max_length=room,
            add_special_tokens=not self.has_template,
            return_token_type_ids=False,
        ).to(model.device)
        start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        new_tokens = min(most or LONGEST_REPLY, self.positions.decoder - start)
        options = {name: value for name, value in settings.items() if name not in NOT_FOR_GENERATE}
        if settings.get("temperature"):
            options = {"temperature": settings["temperature"], "top_k": 0} | options
        if form:
            options["prefix_allowed_tokens_fn"] = lambda _, tokens: form.read(tokens[start:].tolist())[1]
        try:
            written = model.generate(
                **inputs,
                **{"do_sample": bool(settings.get("temperature")), "num_beams": 1} | options,
                max_new_tokens=new_tokens,
                pad_token_id=tokenizer.pad_token_id,
            )[:, start:].tolist()
        except (ValueError, TypeError) as error:
            raise ReflectError(f"The model doesn't take these settings: {error}") from error
        ends = {tokenizer.eos_token_id, tokenizer.pad_token_id}
        ends.update(as_list(model.generation_config.eos_token_id))
        if new_tokens < (most or LONGEST_REPLY) and any(tokens[-1] not in ends for tokens in written):
            self.notice(
                f"Some replies were cut off at the end of the model's {self.positions.decoder:,} positions, "
                "which no higher limit on tokens can mend."
            )
        if form:
            return [Reply(json.dumps(form.read(tokens)[0]), cut_off=False) for tokens in written]
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)
        return [
            Reply(UNSTORABLE.sub("", text), tokens[-1] not in ends)
            for text, tokens in zip(texts, written, strict=True)
        ]

    def text_of(self, messages: Messages) -> str:
        if self.has_template:
            try:
                return str(
                    self.loaded[1].apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
                )
            except TemplateError as error:
                raise ReflectError(f"The model's chat template refuses this dialogue: {error}") from error
        if len(messages) == 1:
            return messages[0]["content"]
        return "\n".join([*(f"{each['role']}: {each['content']}" for each in messages), "assistant:"])


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
