from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from collection.stages import STAGES
        from evaluation.ratings.rubrics import ensure_shipped_rubrics
        from evaluation.ratings.stage import RatingStage

        STAGES[RatingStage.number] = RatingStage()
        post_migrate.connect(ensure_shipped_rubrics, sender=self)
