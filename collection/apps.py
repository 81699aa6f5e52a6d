from django.apps import AppConfig
from django.db.backends.signals import connection_created


class CollectionConfig(AppConfig):
    name = "collection"

    def ready(self) -> None:
        from collection.channels import CHANNELS
        from collection.db.prepared import keep_plans
        from collection.models.channel_traits import TRAITS

        TRAITS.update(CHANNELS)
        connection_created.connect(keep_plans)
