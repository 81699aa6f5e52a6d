from django.contrib import admin

from quality.admin.concerns import ConcernAdmin
from quality.admin.flags import FlagAdmin
from quality.admin.inferences import InferenceAdmin
from quality.admin.responses import ResponseAdmin, SpotCheckAdmin
from quality.admin.unreviewed_work import UnreviewedWorkAdmin
from quality.models import Concern, Flag, HeldWork, ReviewedInference, ReviewedResponse, SpotCheck

admin.site.register(HeldWork, UnreviewedWorkAdmin)
admin.site.register(ReviewedInference, InferenceAdmin)
admin.site.register(ReviewedResponse, ResponseAdmin)
admin.site.register(SpotCheck, SpotCheckAdmin)
admin.site.register(Flag, FlagAdmin)


admin.site.register(Concern, ConcernAdmin)
