from django.urls import path

from conversation.views import seat

app_name = "talk"
urlpatterns = [
    path("<token>/", seat.seat_page, name="seat"),
    path("<token>/news/", seat.news, name="news"),
    path("<token>/draft/", seat.draft, name="draft"),
]
