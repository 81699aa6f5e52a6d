"""The options that say which models take part, and the conditions that they make."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import count, product
from typing import Any

from django.conf import settings

from collection.lib.inputs import Amount, BadInput, Commas, Input, Lines, Passage, option
from collection.models import Study
from conversation.models import Partner
from evaluation.llm.choosing import ModelOptions, Temperature, Tokens
from evaluation.llm.endpoint import check_endpoint
from evaluation.spending.prices import prices_of, reply_limit

HEADING = "A model as partner"
BETWEEN_PROMPTS = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
MOST_CONDITIONS = 20
LONGEST_MODEL = 500
LONGEST_MODEL_IN_A_NAME = 150


class PartnerOptions(Input):
    style: Commas = option(
        (),
        "plain replies at once, and reflect writes its inferences first; give both to compare them "
        "(default: plain)",
        placeholder="STYLE",
        heading=HEADING,
    )
    system_prompt: Passage = option(
        "", "your own instructions to the model; to compare several, part them by a line ---", heading=HEADING
    )
    local: bool = option(
        False, "each model is a Hugging Face name or a folder, and runs here", heading=HEADING
    )
    price: Lines = option(
        (),
        "dollars for a million tokens in and out, such as 3/15, or MODEL=3/15 for one of several",
        placeholder="IN/OUT",
        heading=HEADING,
    )
    cap: Amount | None = option(
        None, "with a price, the most to spend on models (default: all that they can use)", heading=HEADING
    )
    temperature: Temperature = option(0.7, "how far a model strays from the likeliest words", heading=HEADING)
    max_tokens: Tokens = option(300, "the most for a model's reply, with any reasoning", heading=HEADING)
    param: Lines = option(
        (),
        "another parameter to send, such as reasoning_effort=low",
        placeholder="NAME=VALUE",
        heading=HEADING,
    )

    def refuse_model_options(self) -> None:
        self.refuse(PartnerOptions.model_fields, "This is only for a model as partner.")

    def model_partners(self, study: Study, models: Sequence[str]) -> list[Partner]:
        """Makes an unsaved partner of each model in each style with each prompt."""
        models = list(dict.fromkeys(models))
        if any(len(each) > LONGEST_MODEL for each in models):
            raise BadInput(("partner",), f"A model's name can have at most {LONGEST_MODEL} characters.")
        if self.local:
            self.refuse(["price", "cap"], "A model that runs here has no price.")
        else:
            check_endpoint(settings.LLM_URL, settings.LLM_KEY)
        prices = prices_of(models, self.price)
        if self.cap is not None and not prices:
            raise BadInput(("cap",), "A cap needs a price.", code="does_not_apply")
        sent = ModelOptions.model_construct(param=self.param).call_settings
        partners = [
            Partner(
                model=model,
                local=self.local,
                price=str(prices.get(model, "")),
                style=style,
                prompt=prompt,
                settings=sent(model, self.temperature, self.max_tokens),
            )
            for model, style, prompt in product(models, self.styles(), self.prompts())
        ]
        if len(partners) > MOST_CONDITIONS:
            problem = f"That makes {len(partners):,} conditions; the limit is {MOST_CONDITIONS}."
            raise BadInput(("partner",), problem)
        if not all(reply_limit(each.settings) for each in partners):
            raise BadInput(("param",), "A limit on tokens must be a whole number, of at least 1.")
        give_names(partners, study.partners.exclude(model=""))
        return partners

    def styles(self) -> list[str]:
        styles = list(dict.fromkeys(each.lower() for each in self.style)) or [Partner.Style.PLAIN.value]
        if not set(styles) <= set(Partner.Style.values):
            raise BadInput(("style",), "Give plain, reflect, or both.")
        return styles

    def prompts(self) -> list[str]:
        """Lists the prompts. A blank one among them stands for none, as a control."""
        return list(dict.fromkeys(each.strip() for each in BETWEEN_PROMPTS.split(self.system_prompt)))


def give_names(partners: list[Partner], earlier: Iterable[Partner]) -> None:
    """Names each partner so that, within a study, one name always stands for one way of replying."""
    named = list(earlier)
    prompts = list(dict.fromkeys(each.prompt for each in [*named, *partners] if each.prompt))
    for partner in partners:
        prompt = f", prompt {prompts.index(partner.prompt) + 1}" if partner.prompt else ""
        usual = f"{partner.model[-LONGEST_MODEL_IN_A_NAME:]}, {partner.style}{prompt}"
        taken = {each.name for each in named if way_of(each) != way_of(partner)}
        names = (usual if number == 1 else f"{usual} ({number})" for number in count(1))
        partner.name = next(each for each in names if each not in taken)
        named.append(partner)


def way_of(partner: Partner) -> tuple[object, ...]:
    return partner.model, partner.local, partner.style, partner.prompt, partner.settings


def options_behind(partners: Sequence[Partner]) -> dict[str, Any]:
    """Gives the options that make these partners, as a form shows them."""
    sent = {name: value for name, value in partners[0].settings.items() if name != "model"}
    return {
        "style": ",".join(dict.fromkeys(each.style for each in partners)),
        "system_prompt": "\n---\n".join(dict.fromkeys(each.prompt for each in partners)),
        "local": partners[0].local,
        "price": "\n".join(dict.fromkeys(f"{each.model}={each.price}" for each in partners if each.price)),
        "temperature": sent.pop("temperature"),
        "max_tokens": sent.pop("max_tokens"),
        "param": "\n".join(f"{name}={json.dumps(value)}" for name, value in sent.items()),
    }
