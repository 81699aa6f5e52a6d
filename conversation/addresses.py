from django.urls import reverse

from collection.addresses import token_for
from conversation.models import Seat


def seat_path(seat: Seat) -> str:
    return reverse("talk:seat", args=[token_for(seat)])
