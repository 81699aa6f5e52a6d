from collection.lib.errors import ReflectError
from collection.lib.watching import Outcome, Watcher
from collection.models import Study
from collection.studies.embeddings import keeping_no_erased_text
from evaluation.labelling.asking import Labelling
from evaluation.labelling.learning import learn
from evaluation.labelling.scope import LabelOptions, round_for


def label(study: Study, options: LabelOptions, watcher: Watcher) -> Outcome:
    if bool(options.model) == options.learn:
        raise ReflectError("Either name a model, or have a classifier learn from the people's labels.")
    rated = round_for(study, options, watcher)
    if options.learn:
        with keeping_no_erased_text(study):
            return Outcome(learn(rated, options, watcher), {"round": rated.number})
    labelling = Labelling(rated, options)
    calls, tokens = labelling.estimate()
    watcher.announce(calls, tokens)
    return labelling.run(calls, watcher)
