from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("collection", "0036_uploads_into_parts")]

    operations = [migrations.RemoveField(model_name="upload", name="content")]
