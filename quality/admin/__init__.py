from django.contrib import admin

from collection.models import Worker
from quality.admin.flags import FlagAdmin
from quality.admin.held_work import HeldWorkAdmin
from quality.admin.inferences import InferenceAdmin
from quality.admin.responses import ResponseAdmin, SpotCheckAdmin
from quality.admin.workers import WorkerAdmin
from quality.models import Flag, HeldWork, ReviewedInference, ReviewedResponse, SpotCheck

admin.site.register(HeldWork, HeldWorkAdmin)
admin.site.register(ReviewedInference, InferenceAdmin)
admin.site.register(ReviewedResponse, ResponseAdmin)
admin.site.register(SpotCheck, SpotCheckAdmin)
admin.site.register(Flag, FlagAdmin)
admin.site.register(Worker, WorkerAdmin)
