from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0003_place_items")]
    operations = [
        migrations.AlterField(
            model_name="item",
            name="dialogue",
            field=models.ForeignKey(on_delete=models.CASCADE, related_name="+", to="collection.dialogue"),
        )
    ]
