"""Only `collection/places.py` writes the counters of tasks and batches."""

import ast

import pytest

from tests.support.source import source_files

COUNTERS = {"places", "free_places", "counted", "withheld", "capacity", "room", "unfilled_places"}
WRITERS = {"Task", "Batch", "create", "get_or_create", "update_or_create", "update", "remember"}


def names_written(node):
    match node:
        case ast.Attribute(ctx=ast.Store()) if ast.unparse(node.value) != "self":
            return {node.attr}
        case ast.Call() if (called := ast.unparse(node.func).rpartition(".")[2]) in WRITERS:
            return {each.arg for each in node.keywords}
        case ast.Call() if called in {"save", "bulk_update", "setattr"}:
            return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}
        case ast.Dict() if "F(" in ast.unparse(node):
            return {each.value for each in node.keys if isinstance(each, ast.Constant)}
    return set()


def writes_a_counter(source):
    if not any(name in source for name in COUNTERS):
        return False
    return any(COUNTERS & names_written(node) for node in ast.walk(ast.parse(source)))


def test_one_module_writes_the_counters():
    assert [path for path, source in source_files().items() if writes_a_counter(source)] == [
        "collection/places.py"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "batch.room -= 1",
        "task.counted, other = 1, 2",
        "Task(free_places=1)",
        "study.batches.update(capacity=0)",
        "Task.objects.bulk_update(tasks, ['withheld'])",
        "changes = {'counted': F('counted') + 1}",
    ],
)
def test_each_way_of_writing_a_counter_is_noticed(line):
    assert writes_a_counter(line)
