from django.apps import AppConfig


class CollectionConfig(AppConfig):
    name = "collection"

    def ready(self) -> None:
        from collection.channels import CHANNELS
        from collection.pay.terms import TERMS

        TERMS.update(CHANNELS)
