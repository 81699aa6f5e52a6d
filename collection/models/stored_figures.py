from django.db import models

from collection.models.studies import Study


class StoredFigures(models.Model):
    """What a page of a large study shows. Only `reflect_site.services.stored_figures` writes these rows."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="stored_figures", db_index=False)
    subject = models.CharField(max_length=400, help_text="What is counted, and its arguments, as JSON.")
    is_wanted = models.BooleanField(default=True, help_text="A page waits for them to be counted again.")
    changes = models.PositiveIntegerField(default=0, help_text="The actions that may have outdated them.")
    stamp = models.CharField(max_length=64, blank=True, help_text="The study's state before the count.")
    counted_at = models.DateTimeField(null=True, blank=True)
    data = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "stored figures"
        constraints = [models.UniqueConstraint(fields=["study", "subject"], name="figures_are_stored_once")]

    def __str__(self) -> str:
        return self.subject
