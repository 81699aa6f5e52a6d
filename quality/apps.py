from django.apps import AppConfig
from django.db.models.signals import post_migrate


class QualityConfig(AppConfig):
    name = "quality"
    verbose_name = "Review"

    def ready(self) -> None:
        from quality.review.roles import ensure_roles

        post_migrate.connect(ensure_roles, sender=self)
