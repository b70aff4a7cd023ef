import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawl_sites", "0001_initial"),
        ("stages", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=100)),
                ("record_id", models.CharField(max_length=32)),
                ("url", models.TextField()),
                ("content_hash", models.CharField(db_index=True, max_length=64)),
                ("signature", models.BinaryField(default=b"")),
                ("everywhere", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=100)),
                ("key", models.CharField(blank=True, max_length=100)),
                ("title", models.CharField(max_length=300)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "requested_by",
                    models.CharField(blank=True, help_text="Empty if it started by itself.", max_length=150),
                ),
                (
                    "tied",
                    models.BooleanField(
                        default=False, help_text="Only the command that started it can do it, and it ends too."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "step",
                    models.CharField(blank=True, help_text="The step that it is in, or ended in.", max_length=100),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "progressed_at",
                    models.DateTimeField(default=django.utils.timezone.now, help_text="When work was last committed."),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                ("workers", models.JSONField(default=list, help_text="The processes that have worked on it.")),
                ("detail", models.TextField(blank=True, help_text="What came of it, or why it failed.")),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Removal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("site_id", models.BigIntegerField()),
                ("record_id", models.CharField(max_length=32)),
                ("url", models.TextField()),
                ("first_snapshot", models.BigIntegerField()),
                ("last_snapshot", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Routine",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(null=True)),
                ("done_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "digest", "file_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.BigIntegerField()),
                (
                    "file",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="stages.file"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Unit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("done", "Done"), ("failed", "Failed")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("cursor", models.JSONField(default=dict)),
                ("items", models.PositiveBigIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_until", models.DateTimeField(null=True)),
                ("sends", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("waits", models.PositiveIntegerField(default=0)),
                ("detail", models.TextField(blank=True, help_text="Why it failed, or what it is waiting for.")),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="WithheldBody",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField()),
            ],
        ),
        migrations.DeleteModel(
            name="ChoreState",
        ),
        migrations.RemoveField(
            model_name="export",
            name="attempts",
        ),
        migrations.AddField(
            model_name="backupplace",
            name="newest_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="backupplace",
            name="is_told",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="emptied_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="noted",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="runs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="site_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="slug",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="snapshots",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="start_urls",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="deletedsite",
            name="tags",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="export",
            name="parts",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="file",
            name="traced",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="gone_in",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="undo",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="withheld",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="sitestate",
            name="takedowns",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="stagerun",
            name="cursor",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="everywhere",
            field=models.BooleanField(default=True, help_text="Exact duplicates on other sites stay away too."),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="old_versions",
            field=models.TextField(blank=True, help_text="Why a versioned bucket may still hold it."),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="records",
            field=models.PositiveIntegerField(help_text="How many published records went, with the copies.", null=True),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="relation",
            field=models.CharField(
                blank=True,
                choices=[
                    ("exact", "an exact duplicate of"),
                    ("near", "a near duplicate of"),
                    ("alias", "another address of"),
                ],
                help_text="To `copy_of`.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="sites",
            field=models.JSONField(default=list, help_text="The slugs of the sites that had stored it or a copy."),
        ),
        migrations.AlterField(
            model_name="entry",
            name="status",
            field=models.PositiveSmallIntegerField(
                choices=[(0, "Waiting"), (1, "In Flight"), (2, "Set Aside"), (3, "Settled"), (4, "Refused")]
            ),
        ),
        migrations.AddIndex(
            model_name="file",
            index=models.Index(
                condition=models.Q(
                    ("traced", False), models.Q(("kind", "pages"), ("kind", "records"), _connector="OR")
                ),
                fields=["site"],
                name="untraced",
            ),
        ),
        migrations.AddField(
            model_name="fingerprint",
            name="tombstone",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="fingerprints", to="stages.tombstone"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at", None)), fields=("kind", "key"), name="one_unfinished_job"
            ),
        ),
        migrations.AddConstraint(
            model_name="removal",
            constraint=models.UniqueConstraint(fields=("site_id", "record_id"), name="one_removal_a_record"),
        ),
        migrations.AddField(
            model_name="unit",
            name="job",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="units", to="stages.job"
            ),
        ),
        migrations.AddField(
            model_name="withheldbody",
            name="file",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="stages.file"),
        ),
        migrations.AddConstraint(
            model_name="fingerprint",
            constraint=models.UniqueConstraint(
                fields=("source", "record_id", "content_hash", "tombstone"), name="one_fingerprint_a_version"
            ),
        ),
        migrations.AddIndex(
            model_name="unit",
            index=models.Index(fields=["job", "status", "id"], name="stages_unit_job_id_9a821e_idx"),
        ),
    ]
