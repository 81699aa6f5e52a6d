from django.apps import AppConfig


class CollectionConfig(AppConfig):
    name = "collection"

    def ready(self) -> None:
        from collection.channels import CHANNELS
        from collection.models.channel_traits import TRAITS

        TRAITS.update(CHANNELS)
