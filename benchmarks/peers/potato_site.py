"""A Potato project with Stage 2's fields. Run with a number of tasks, it writes its files."""

import json
import sys
from pathlib import Path

DIALOGUE = "I have some news about the new job. Go on, what is it? They offered it to me today."


def fill(tasks: int) -> None:
    text = " ".join([DIALOGUE, *["Sam is pleased."] * 5])
    items = (json.dumps({"id": str(number), "text": text}) for number in range(tasks))
    Path("tasks.jsonl").write_text("\n".join(items))
    fields: dict[str, dict[str, object]] = {
        "plausible": {"annotation_type": "radio", "labels": ["yes", "no"]},
        "response": {"annotation_type": "text"},
    }
    schemes = [
        scheme | {"name": f"{name}_{number}", "description": f"{name} {number}"}
        for number in range(1, 6)
        for name, scheme in fields.items()
    ]
    config = {
        "annotation_task_name": "Stage 2",
        "task_dir": ".",
        "output_annotation_dir": "answers",
        "data_files": ["tasks.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "annotation_schemes": schemes,
        "num_annotators_per_item": 3,
        "user_config": {"allow_all_users": True},
        "require_password": False,
    }
    Path("config.yaml").write_text(json.dumps(config))


if __name__ == "__main__":
    fill(int(sys.argv[1]))
