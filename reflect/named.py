from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collection import models


class Named:
    """The base of each part of `Study`: its name, and the row that the name leads to."""

    name: str

    def _row(self) -> "models.Study":
        from collection.studies.catalog import find_study

        return find_study(self.name)
