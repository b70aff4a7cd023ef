import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stages", "0002_jobs_and_takedowns"),
    ]

    operations = [
        migrations.AddField(
            model_name="deletedsite",
            name="files",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="file",
            name="base",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="stages.file"
            ),
        ),
        migrations.AddField(
            model_name="file",
            name="is_pack",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="file",
            name="kind",
            field=models.CharField(
                choices=[
                    ("urls", "Urls"),
                    ("pages", "Pages"),
                    ("links", "Links"),
                    ("records", "Records"),
                    ("manifest", "Manifest"),
                    ("media", "Media"),
                    ("graph", "Graph"),
                    ("fates", "Fates"),
                    ("packed", "Packed"),
                ],
                max_length=10,
            ),
        ),
    ]
