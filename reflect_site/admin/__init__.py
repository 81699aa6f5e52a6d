from django.contrib import admin

from collection.models import Roster, Study, Worker
from reflect_site.admin.rosters import RosterAdmin
from reflect_site.admin.study import StudyAdmin
from reflect_site.admin.workers import WorkerAdmin

admin.site.site_header = admin.site.site_title = "Reflect"
admin.site.index_title = "Studies and review"
admin.site.site_url = None
admin.site.enable_nav_sidebar = False  # Lists and review pages need the width.
admin.site.register(Study, StudyAdmin)
admin.site.register(Roster, RosterAdmin)
admin.site.register(Worker, WorkerAdmin)
