from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0039_job_results"),
    ]

    operations = [
        migrations.AlterField(
            model_name="visit",
            name="attention_code",
            field=models.CharField(
                blank=True,
                choices=[
                    ("cut_short", "Submitted on the platform after {done}, without reaching the last page."),
                    ("left_undone", "Finished after {done}, and left others undone."),
                    ("unpaid", "Unpaid, but its work ({done}) counts. Pay for it, or leave it out."),
                    (
                        "late_work",
                        "Work came in after the submission had ended unpaid. Pay for it, or leave it out.",
                    ),
                    (
                        "return_requested",
                        "A return was requested. If it is ignored, the platform pays in the end.",
                    ),
                    ("flag_upheld", "A reviewer upheld a flag on its work."),
                    (
                        "excluded",
                        "Its work was flagged, and its worker has been excluded. Approve or reject it.",
                    ),
                    (
                        "refused",
                        "The platform refused the decision. Its reason is with the visit's payments and notices.",
                    ),
                ],
                max_length=20,
            ),
        ),
    ]
