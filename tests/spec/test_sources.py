"""Headers from variables and Secrets, and cases from ConfigMaps, short of a cluster."""

import base64

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.spec.files import parse_campaign
from chaos_agents.spec.sources import READABLE, HeaderSource, local_variables
from chaos_agents.stages.kubernetes.api import ApiError
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.manifests import Owner, load_job
from chaos_agents.stages.kubernetes.sources import resolve_sources
from tests.support.campaigns import campaign

FROM_SECRET = {"name": "X-Pass", "secret": {"name": "token", "key": "value"}}
FROM_VARIABLE = {"name": "X-Pass", "env": "TOKEN"}
FROM_MAP = {"configMap": {"name": "cases", "key": "a.csv"}}
OPTED_IN = {"metadata": {"labels": {READABLE: "true"}}}
TABLE = "given;doubled\n4;8\n"


class Objects:
    """An API server's answers: for each object a manifest, or the status of a refusal."""

    def __init__(self, secret=OPTED_IN, config_map=OPTED_IN | {"data": {"a.csv": TABLE}}):
        self._answers = {"secrets/token": secret, "configmaps/cases": config_map}

    async def get(self, path):
        assert "/secrets/" not in path, "a Secret's data is for the load alone"
        return self._answer(path)

    async def get_as(self, path, media_type):
        assert "as=PartialObjectMetadata" in media_type
        return self._answer(path)

    def _answer(self, path):
        answer = self._answers[path.removeprefix("/api/v1/namespaces/sales/")]
        if isinstance(answer, int):
            raise ApiError("refused", answer)
        return answer


async def resolve(api, header=FROM_SECRET, cases=FROM_MAP):
    written = campaign(task={"cases": None, "casesFrom": cases}, load={"headersFrom": [header]})
    return await resolve_sources(api, "sales", parse_campaign("test", written))


@pytest.mark.parametrize(
    "data",
    [{"data": {"a.csv": TABLE}}, {"binaryData": {"a.csv": base64.b64encode(TABLE.encode("utf-8-sig"))}}],
)
async def test_what_has_opted_in_is_used(data):
    (task,) = (await resolve(Objects(config_map=OPTED_IN | data))).spec.load.tasks
    assert (task.cases, task.cases_from) == ([{"given": 4, "doubled": 8}], None)


@pytest.mark.parametrize(
    ("objects", "fix"),
    [
        ({"secret": {"metadata": {}}}, "kubectl label secret token -n sales"),
        ({"secret": {"metadata": {"labels": {READABLE: "false"}}}}, "kubectl label secret token -n sales"),
        ({"secret": 404}, "kubectl label secret token -n sales"),
        ({"secret": 403}, "add sales/token to the chart's rbac.secrets"),
        ({"config_map": {"metadata": {}, "data": {"a.csv": TABLE}}}, "kubectl label configmap cases"),
        ({"config_map": 403}, "add sales/cases to the chart's rbac.configMaps"),
        ({"config_map": OPTED_IN | {"data": {"b.csv": TABLE}}}, "has no key a.csv; did you mean b.csv"),
        ({"config_map": OPTED_IN | {"data": {"a.csv": TABLE + "5;\n"}}}, "configmap/cases/a.csv:3: doubled"),
    ],
)
async def test_anything_else_is_refused_with_the_fix(objects, fix):
    with pytest.raises(BadInput, match=fix):
        await resolve(Objects(**objects))


async def test_an_outage_of_the_api_server_is_no_mistake_in_the_campaign():
    with pytest.raises(ApiError):
        await resolve(Objects(secret=503))


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ({"header": FROM_VARIABLE}, "comes only from a variable"),
        ({"cases": {"file": "a.csv"}}, "from a file"),
    ],
)
async def test_the_operator_reads_none_of_its_own_variables_or_files(source, fix):
    with pytest.raises(BadInput, match=fix):
        await resolve(Objects(), **source)


def test_the_kubelet_hands_the_secret_to_the_load():
    source = HeaderSource.model_validate(FROM_SECRET)
    job = load_job(Owner("sales", "test", "0"), Workload(image="image"), "CA", [source, source])
    (container,) = job["spec"]["template"]["spec"]["containers"]
    reference = {"secretKeyRef": FROM_SECRET["secret"]}
    assert container["env"][1:] == [{"name": source.variable, "valueFrom": reference}]


@pytest.mark.parametrize(
    ("header", "environment", "fix"),
    [
        (FROM_SECRET, {}, "add `env: VARIABLE`"),
        (FROM_VARIABLE, {"TOKEN": " "}, "TOKEN, which is not set"),
        (FROM_VARIABLE, {"TOKEN": "planted\nX-More: 1"}, "a header takes one line"),
    ],
)
def test_a_local_run_needs_one_line_in_the_variable(header, environment, fix):
    with pytest.raises(BadInput, match=fix) as refusal:
        local_variables([HeaderSource.model_validate(header)], environment)
    assert "planted" not in str(refusal.value)


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        (campaign(load={"headersFrom": [FROM_SECRET, FROM_VARIABLE | {"name": "x-pass"}]}), "there twice"),
        (campaign(task={"reply": {"answerAt": "$['$(given)']"}}), "not filled in here"),
        (campaign(task={"reply": {"stream": {"endsWith": "$(task.id)"}}}), "not filled in here"),
    ],
)
def test_a_source_of_values_that_would_go_unused_is_refused(written, fix):
    with pytest.raises(BadInput, match=fix):
        parse_campaign("test", written)
