from django.urls import path

from collection.views import arrival, not_you, task, visit

app_name = "work"
urlpatterns = [
    path("task/<token>/", task.task_page, name="task"),
    path("task/<token>/draft/", task.draft, name="draft"),
    path("task/<token>/return/", task.give_back, name="return"),
    path("task/<token>/again/", task.take_up, name="take_up"),
    path("visit/<token>/", visit.visit_page, name="visit"),
    path("<slug:key>/", arrival.arrive, name="arrive"),
    path("<slug:key>/not-you/<token>/", not_you.not_you, name="not_you"),
]
