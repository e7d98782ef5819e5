import pytest

from chaos_agents import kit


@pytest.fixture
def table(tmp_path):
    with kit.TaskTable(tmp_path / "kit.db") as table:
        yield table
