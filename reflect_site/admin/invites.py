"""Personal links to a batch that is open."""

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from collection.admin.forms import form_for
from collection.channels.link import invite
from collection.lib.errors import ReflectError
from collection.models import Batch, Study
from collection.models.channel_traits import by_link
from reflect_site.admin.pages import study_page, study_view


def the_batch(pk: int, batch_id: int) -> QuerySet[Batch]:
    return Batch.objects.filter(study=pk, pk=batch_id)


class InviteForm(forms.Form):
    names = forms.CharField(widget=forms.Textarea({"rows": 6}), label="Names, one on each line")


@study_view("change_batch", the_batch)
def invites_page(request: HttpRequest, study: Study, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(study.batches, by_link(), pk=batch_id)
    form, links = form_for(request, InviteForm), {}
    if form.is_valid():
        try:
            names = filter(None, map(str.strip, form.cleaned_data["names"].splitlines()))
            links = {name: invite(batch, name) for name in names}
        except ReflectError as error:
            form.add_error("names", str(error))
    return study_page(request, study, "invites", batch=batch, form=form, links=links.items())
