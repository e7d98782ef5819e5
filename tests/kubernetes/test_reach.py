"""Which addresses count as a judge that a campaign may call. None is called."""

import pytest

from chaos_agents.operator.reach import is_listed, names_own_service
from chaos_agents.spec.load import Judge

LISTED = ["https://models.example", "http://gateway.example:8080/team/v1/"]


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("https://models.example/v1", True),
        ("https://MODELS.example:443/any?version=1", True),
        ("http://models.example/v1", False),
        ("https://models.example:8443/v1", False),
        ("https://models.example.other.example/v1", False),
        ("http://gateway.example:8080/team/v1", True),
        ("http://gateway.example:8080/team/v1/chat/completions", True),
        ("http://gateway.example:8080/team/v1/../../other/v1", False),
        ("http://gateway.example:8080", False),
    ],
)
def test_the_list_allows_a_server_or_one_base_url(url, is_allowed):
    assert is_listed(Judge(url=url, model="any"), LISTED) == is_allowed


def test_only_the_clusters_own_endings_name_a_service_of_the_namespace():
    own = ["judge", "judge.ours", "judge.ours.svc", "judge.ours.svc.cluster.local"]
    others = ["judge.theirs", "judge.theirs.svc", "judge.ours.svc.other.example", "judge.", "judge.ours."]
    assert [host for host in own + others if names_own_service(host, "ours")] == own
