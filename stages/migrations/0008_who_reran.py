from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stages", "0007_imports"),
    ]

    operations = [
        migrations.AddField(
            model_name="stagerun",
            name="started_by",
            field=models.CharField(blank=True, db_default="", help_text="Who reran it, if anyone.", max_length=150),
        ),
    ]
