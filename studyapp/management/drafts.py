"""What the commands that make a draft say of it."""

from studyapp.models import Study


def describe_draft(study: Study) -> str:
    lines = [
        f"Created {study.slug}: {study.task.label}, {study.questions_per_game} questions a game "
        f"from a pool of {study.pool_size}, shared equally by {study.listed_methods}"
        f"{', on sample material' if study.is_sample else ''}."
    ]
    lines += [
        f"  {topic}: each concept's best {ranks} patches"
        for topic, ranks in study.patch_ranks.items()
    ]
    if study.is_rehearsal:
        lines.append(f"Next: conceptmatch simulate {study.slug} --participants 216")
    else:
        lines.append(f"Next: conceptmatch publish_study {study.slug}")
    return "\n".join(lines)
