from django.contrib import admin

from quality.admin.concerns import ConcernAdmin
from quality.admin.flagged_workers import FlaggedWorkerAdmin
from quality.admin.flags import FlagAdmin
from quality.admin.inferences import InferenceAdmin
from quality.admin.responses import ResponseAdmin, SpotCheckAdmin
from quality.admin.unreviewed_work import UnreviewedWorkAdmin
from quality.models import (
    Concern,
    Flag,
    FlaggedWorker,
    HeldWork,
    ReviewedInference,
    ReviewedResponse,
    SpotCheck,
)

admin.site.register(HeldWork, UnreviewedWorkAdmin)
admin.site.register(ReviewedInference, InferenceAdmin)
admin.site.register(ReviewedResponse, ResponseAdmin)
admin.site.register(SpotCheck, SpotCheckAdmin)
admin.site.register(Flag, FlagAdmin)
admin.site.register(FlaggedWorker, FlaggedWorkerAdmin)
admin.site.register(Concern, ConcernAdmin)
