"""A file's labels on their way into a round: matched to items without a write, and then stored in steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from collection.db.bulk import insert_many, save_many
from collection.db.staging import Staging
from collection.db.steps import in_steps
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.errors import ReflectError
from collection.lib.watching import Watcher
from collection.loading.records import BadRecord
from collection.models import Dialogue
from collection.studies.selection import rest_on
from evaluation.draws import in_drawn_pages
from evaluation.models import FIRST, SECOND, Item, Label, Rater, Round, Sample
from evaluation.ratings.file_items import dialogues_sampled, whole_sets
from evaluation.ratings.items import Drawer
from evaluation.ratings.label_reader import LabelReader, Row
from evaluation.ratings.label_targets import items_meant
from evaluation.ratings.labels import find_rater
from evaluation.ratings.rounds import save_round
from evaluation.ratings.samples import in_no_sample, new_sample

ITEMS_PER_STEP, LABELS_PER_STEP = 4_000, 10_000
LABEL_FIELDS = ["rater_id", "item_id", "criterion", "value"]


def systems_in(reader: LabelReader) -> list[str]:
    return list(
        dict.fromkeys(side.system for rows in reader.rows.values() for row in rows for side in row.sides)
    )


def stage_labels(staging: Staging, labels: Iterable[tuple[int, int, str, str]], watcher: Watcher) -> None:
    """Stores labels, as tuples of `LABEL_FIELDS`. One that its rater gave before changes at the reveal."""
    changed = defaultdict(list)
    for step in in_steps(labels, LABELS_PER_STEP):
        stored, raters = {}, {each[0] for each in step}
        for items in in_chunks({each[1] for each in step}, IDS_PER_QUERY):
            for pk, *key, value in Label.objects.filter(item__in=items).values_list("pk", *LABEL_FIELDS):
                if key[0] in raters:
                    stored[*key] = pk, value
        for *key, value in step:
            if (earlier := stored.get(tuple(key))) and earlier[1] != value:
                changed[value].append(earlier[0])
        with staging.step():
            insert_many(Label, LABEL_FIELDS, (each for each in step if each[:3] not in stored))
        watcher.advance(len(step))
    for value, ids in changed.items():
        staging.update(Label.objects.all(), ids, value=value)


class FileLabels:
    """`reason` says why the round is a new one beside others."""

    def __init__(self, rated: Round, reason: str, reader: LabelReader) -> None:
        self.round, self.reason, self.systems = rated, reason, systems_in(reader)
        self.adds_systems = bool(rated.pk and set(self.systems) - set(rated.systems))
        rated.systems = list(dict.fromkeys([*rated.systems, *self.systems]))
        self.dialogue_ids = reader.rows.keys()
        self.raters: dict[tuple[str, bool], Rater] = {}
        self.labels: list[tuple[Rater, Item, str, str]] = []
        self.new_items: list[Item] = []
        self.sampled: set[int] = set()

    @property
    def count(self) -> int:
        return len(self.labels)

    def match(self, reader: LabelReader) -> None:
        """Finds each row's item, and refuses the file if a row has none."""
        names = dict.fromkeys((row.rater, row.is_model) for rows in reader.rows.values() for row in rows)
        for name, is_model in names:
            kind = Rater.Kind.LOADED_MODEL if is_model else Rater.Kind.PERSON
            if (name, not is_model) in self.raters:
                raise ReflectError(
                    f"“{name}” is a person in some rows and a model in others. Choose another name."
                )
            self.raters[name, is_model] = find_rater(self.round, name, kind)
        for page in in_drawn_pages(reader.rows):
            self.match_page(page, reader)
        if reader.file.problems:
            raise reader.file.refusal()

    def match_page(self, page: list[Dialogue], reader: LabelReader) -> None:
        drawer, repeats = Drawer(self.round, page), Counter[tuple[int, int, str]]()
        found: dict[tuple[int, int, str], tuple[str, str]] = {}
        new: dict[int, Item] = {}
        for dialogue, row in ((each, row) for each in page for row in reader.rows[each.pk]):
            sides = sorted(row.sides, key=lambda each: self.round.systems.index(each.system))
            try:
                alike = items_meant(drawer, dialogue, self.turn_of(row, dialogue), sides)
            except BadRecord as problem:
                remedies = reader.remedies_for(row, dialogue)
                reader.file.problems.add(BadRecord(f"{row.place}: {problem}", *remedies))
                continue
            rater = self.raters[row.rater, row.is_model]
            for key, value in row.values.items():
                # A rater's rows about a repeated text go to each of its copies in turn.
                item = alike[repeats[id(alike[0]), id(rater), key] % len(alike)]
                repeats[id(alike[0]), id(rater), key] += 1
                if sides != row.sides and key not in self.round.text_keys:
                    value = {FIRST: SECOND, SECOND: FIRST}.get(value, value)
                if (earlier := found.get((id(item), id(rater), key))) is None:
                    found[id(item), id(rater), key] = value, row.place
                    self.labels.append((rater, item, key, value))
                elif earlier[0] != value:
                    reader.file.problems.append(
                        f"{row.place}: {rater} has another `{key}` for this in {earlier[1]}"
                    )
                if item.pk is None:
                    new[id(item)] = item
        self.new_items += new.values()

    def turn_of(self, row: Row, dialogue: Dialogue) -> int:
        if self.round.is_about_wholes:
            return self.round.last_turn_of(dialogue)
        return row.turn or dialogue.last_shown + 1

    def stage(self, staging: Staging, watcher: Watcher, *, is_random: bool) -> None:
        if self.count > LABELS_PER_STEP:
            watcher.start("Storing labels", len(self.new_items) + self.count)
        with staging.step():
            if self.round.pk is None:
                save_round(self.round)
            samples = self.round.samples.count()
        # This is read before the file's own labels are stored, which may be a model's too.
        origin = dialogues_sampled(self.round, self.dialogue_ids) if is_random else None
        for raters in in_steps([each for each in self.raters.values() if each.pk is None], ITEMS_PER_STEP):
            with staging.step():
                Rater.objects.bulk_create(raters)
        for items in in_steps(self.new_items, ITEMS_PER_STEP):
            for item in items:
                item.round = self.round
                item.picked, item.samples_before = True, samples
            with staging.step():
                save_many(items)
            watcher.advance(len(items))
        stage_labels(
            staging, ((rater.pk, item.pk, key, value) for rater, item, key, value in self.labels), watcher
        )
        if origin:
            self.stage_sample(staging, *origin)
        for ids in whole_sets(self.round, self.systems):
            staging.update(Item.objects.filter(picked=True), ids, picked=False)

    def stage_sample(self, staging: Staging, drawn_from: list[int], is_picked: bool) -> None:
        checked = {item.pk for rater, item, *_ in self.labels if rater.kind == Rater.Kind.PERSON}
        self.sampled = checked or {item.pk for _, item, *_ in self.labels}
        if not (checked and is_picked):
            staging.update(Item.objects.filter(picked=True), self.sampled, picked=False)
        if joining := in_no_sample(checked):
            staging.update(
                Item.objects.all(), joining, sample=new_sample(self.round, Sample.Kind.FILE, drawn_from)
            )

    def finish(self, staging: Staging) -> None:
        rows = Item.with_pending.filter(round=self.round, load_id=staging.pending.pk)
        rest_on(
            rows, (item.dialogue for item in self.new_items), on_base_turns=self.round.rests_on_base_turns
        )
        self.round.save(update_fields=["systems", "pass_mark", "roster", "raters"])
