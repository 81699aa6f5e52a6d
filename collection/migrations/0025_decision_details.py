from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collection", "0024_qualified_members_and_incomplete_jobs")]

    operations = [migrations.AddField("decision", "details", models.JSONField(blank=True, default=dict))]
