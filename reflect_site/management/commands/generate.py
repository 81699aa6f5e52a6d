from argparse import ArgumentParser
from collections import Counter
from typing import Any

from django.conf import settings

from collection.lib.errors import ReflectError
from collection.studies.catalog import find_study
from evaluation.generation.endpoint import Endpoint
from evaluation.generation.prompts import EXAMPLES, STYLES, Prompter
from evaluation.generation.runs import generate, prepare
from evaluation.models import Output
from reflect_site.management.base import ReflectCommand, progress_bar, whole_number


class Command(ReflectCommand):
    help = "Have a language model respond to a study's contexts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--style", choices=STYLES, required=True)
        parser.add_argument("--model", metavar="M", required=True, help="its name at the endpoint")
        parser.add_argument("--name", help="the system's name (default: the style)")
        parser.add_argument("--limit", type=whole_number(1, 10**9), metavar="N", help="only N contexts")
        parser.add_argument("--temperature", type=float, default=0.7, metavar="T")
        parser.add_argument("--max-tokens", type=whole_number(1, 10**5), default=100, metavar="N")
        parser.add_argument("--concurrency", type=whole_number(1, 64), default=4, metavar="N")

    def handle(self, *args: Any, **options: Any) -> None:
        study, endpoint = find_study(options["study"]), Endpoint(settings.LLM_URL, settings.LLM_KEY)
        if not 0 <= options["temperature"] <= 2:
            raise ReflectError("The temperature must be from 0 to 2.")
        name = options["name"] or options["style"]
        sent = {key: options[key] for key in ("model", "temperature", "max_tokens")}
        prompter = Prompter(study, options["style"])
        outputs = prepare(prompter, name, sent, options["limit"])
        if prompter.fewest_examples < EXAMPLES:
            self.warn(f"The training split is small, so some prompts have fewer than {EXAMPLES} examples.")
        with progress_bar("Generating", len(outputs)) as advance:
            generate(outputs, endpoint, at_once=options["concurrency"], on_reply=lambda: advance(1))
        states = Counter(study.systems.get(name=name).outputs.values_list("state", flat=True))
        self.stdout.write(
            f"The system {name} has {states[Output.State.DONE]:,} responses. Replies left out: "
            f"{states[Output.State.EMPTY]:,} empty, {states[Output.State.CUT_OFF]:,} cut off."
        )
