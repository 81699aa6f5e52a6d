from django.urls import path

from conversation.views import seat

app_name = "talk"
urlpatterns = [path("<token>/", seat.seat_page, name="seat")]
