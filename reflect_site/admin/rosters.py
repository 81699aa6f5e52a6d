"""A roster's page. It takes people to add and to remove, so two open pages can't undo each other."""

from typing import Any

from django import forms
from django.http import HttpRequest

from collection.admin.base import RecordAdmin, telling_refusals
from collection.lib.errors import ReflectError
from collection.loading.containers import check_size
from collection.loading.id_files import ids_in
from collection.models import Roster, Study
from collection.workers.rosters import checked_ids, follow_new_name
from reflect_site.services.workers import change_roster

IDS_SHOWN = 500


class RosterForm(forms.ModelForm[Roster]):
    study = forms.ModelChoiceField(
        Study.objects.order_by("name"),
        label="Add from a study",
        required=False,
        help_text="Its workers who have counted work and no concern.",
    )
    round = forms.IntegerField(label="Only from its round", required=False, min_value=1, max_value=30_000)
    file = forms.FileField(label="Add from a file", required=False, help_text="An id on each line, or a CSV.")
    add = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}), help_text="An id on each line.")
    remove = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        try:
            if file := given.get("file"):
                check_size(file.size, file.name)
            from_file = ids_in(file.read(), file.name) if file else []
            given["add"] = checked_ids([*given.get("add", "").splitlines(), *from_file])
        except ReflectError as error:
            raise forms.ValidationError(str(error)) from error


class RosterAdmin(RecordAdmin):
    form = RosterForm
    list_display = ["name", "size"]
    readonly_fields = ["people"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("collection.add_roster")

    def size(self, roster: Roster) -> int:
        return roster.members.count()

    def people(self, roster: Roster) -> str:
        ids = roster.ids() if roster.pk else []
        more = f", and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
        return ", ".join(ids[:IDS_SHOWN]) + more or "Nobody yet."

    def save_model(self, request: HttpRequest, obj: Roster, form: Any, change: bool) -> None:
        obj.save()
        follow_new_name(obj)
        given = form.cleaned_data
        with telling_refusals(request, "Nobody was added or removed. "):
            change_roster(
                obj.name,
                add=given["add"],
                remove=given["remove"].splitlines(),
                study=given["study"],
                round_number=given["round"],
            )
