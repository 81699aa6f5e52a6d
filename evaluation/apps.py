from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from collection.stages import register
        from evaluation.ratings import export
        from evaluation.ratings.rubrics import ensure_shipped_rubrics
        from evaluation.ratings.stage import RatingStage
        from quality.export.output import add_format

        add_format("labels", export.label_rows, export.label_columns)
        add_format("systems", export.system_rows, lambda study: export.SYSTEM_COLUMNS)
        register(RatingStage())
        post_migrate.connect(ensure_shipped_rubrics, sender=self)
