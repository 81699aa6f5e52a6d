from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("collection", "0017_fill_splits")]

    operations = [migrations.RemoveField(model_name="dialogue", name="upload")]
