import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.errors import BadInput
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_all, load_one, parse_campaign, parse_pod_wiring
from chaos_agents.spec.local_agents import LocalAgents, fill_setting
from chaos_agents.spec.yaml_text import read_documents, write_document
from tests.support.campaigns import ROOT, campaign, chaos_agents, write

DEMO = ROOT / "chaos_agents/demo"
MANY_MISTAKES = """\
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: test}
spec:
  target:
    selecter: {matchLabels: {app: a}}
    service: {name: a}
  load:
    deadline: 3
    tasks:
      - name: a
        request: {path: /$(contry)}
        expect: [{number: $(total)}]
        cases:
          - {country: NO, total: many}
  steps:
    - name: s
      duration: 1s
      faults:
        - probability: 30
          inject:
            httpErorr: {}
"""
LOCAL = "apiVersion: chaosagents.dev/v1alpha1\nkind: LocalAgents\nprocesses:\n"


def mistakes_in(data):
    with pytest.raises(BadInput) as refusal:
        parse_campaign("file", data)
    return str(refusal.value)


def with_fault(**fault):
    return campaign(steps=[{"name": "s", "duration": "2s", "faults": [fault]}])


def test_validate_reports_every_mistake_with_line_field_value_and_fix(tmp_path):
    (tmp_path / "c.yaml").write_text(MANY_MISTAKES)
    finished = chaos_agents("validate", "c.yaml", "absent.yaml", cwd=tmp_path)
    assert finished.returncode == 2
    assert finished.stderr.splitlines() == [
        "c.yaml:6: spec.target.selecter: no such field; did you mean selector?",
        "c.yaml:9: spec.load.deadline is 3: write a number with its unit (ms, s, m or h), such as 300ms, 3s"
        " or 1m30s",
        'c.yaml:12: spec.load.tasks[0].request.path is "/$(contry)": $(contry) is not defined; did you mean'
        " country?",
        "c.yaml:15: spec.load.tasks[0].cases[0].country is NO: kubectl reads an unquoted NO as false; write"
        ' "NO" for the text, or false',
        "c.yaml:15: spec.load.tasks[0].cases[0].total is \"many\": `number` gets 'many'; write a plain"
        " number, such as 1250 or -4.4",
        "c.yaml:20: spec.steps[0].faults[0].probability is 30: use a number above 0 and at most 1, such as"
        " 0.3",
        "c.yaml:22: spec.steps[0].faults[0].inject.httpErorr: no such field; did you mean httpError?",
        "absent.yaml: No such file or directory; name a YAML file",
    ]


def test_validate_gives_the_task_count_and_duration():
    finished = chaos_agents("validate", DEMO / "campaign.yaml")
    assert finished.returncode == 0
    assert "6 steps, 420 tasks, 21s of load" in finished.stdout


def test_the_demo_runs_the_campaign_of_the_design():
    original = ROOT / "../shared/examples/sales-campaign.yaml"
    if not original.exists():
        pytest.skip("needs the design's examples")
    assert load_one(original, FaultCampaign) == load_one(DEMO / "campaign.yaml", FaultCampaign)
    assert len(load_one(original.with_name("sales-local.yaml"), LocalAgents).processes) == 4


@pytest.mark.parametrize(
    ("data", "fix"),
    [
        (campaign(task={"expect": []}), "no answer is wrong"),
        (
            campaign(task={"expect": [{"contains": "$(word)"}], "cases": [{"given": 1, "word": " "}]}),
            "empty text",
        ),
        (campaign(task={"expect": [{"contains": "a", "tolerance": 1}]}), "tolerance goes with number"),
        (campaign(task={"cases": [{"given": 1, "doubled": 2}, {"given": 1}]}), "which this case lacks"),
        (campaign(task={"operation": {"kind": "put", "key": "k"}}), "needs $(task.value)"),
        (campaign(task={"request": {"path": "http://elsewhere/"}}), "starts with /"),
        (campaign(target={"selector": {}, "service": {"name": "a"}}), "would select everything"),
        (campaign(baseline={"duration": "24h"}), "within 1,000,000"),
        (campaign(steps=[{"name": "baseline", "tasks": 1}]), "this name is taken"),
        (campaign(steps=[{"name": "s", "tasks": 1, "duration": "1s"}]), "keep one"),
        (with_fault(inject={"hang": None}), "write hang: {}"),
        (with_fault(inject={"kill": {}}, probability=0.5), "remove probability"),
        (with_fault(inject={"kill": {"at": "5s"}}), "the step ends after 2s"),
        (with_fault(inject={"kill": {"at": "1s"}}, match={"route": "a"}), "timed both"),
        (with_fault(inject={"dropReply": {}}, match={"phase": "request"}), "only on the response"),
        (with_fault(inject={"clockSkew": {"ahead": "1h"}}, match={"route": "a"}), "keep only `agent`"),
        (with_fault(inject={"badConfig": {"file": "a.yaml", "mode": "empty", "key": "k"}}), "takes no key"),
        (with_fault(inject={"corrupt": {"replace": {"from": "a", "to": "a"}}}), "changes nothing"),
    ],
)
def test_what_would_do_nothing_or_could_not_fail_is_refused(data, fix):
    assert fix in mistakes_in(data)


def test_a_credential_is_not_echoed():
    request = {"headers": {"Authorization": "Bearer sk-planted-secret $(nope)"}}
    assert "sk-planted" not in mistakes_in(campaign(task={"request": request}))


def test_yes_and_no_are_fine_where_a_boolean_is_meant(tmp_path):
    text = write_document(campaign(checks={"leaks": {"enabled": False}})).replace("false", "no")
    (tmp_path / "c.yaml").write_text(text)
    assert not load_one(tmp_path / "c.yaml", FaultCampaign).spec.checks.leaks.enabled


def test_a_file_may_hold_other_resources_but_run_takes_one_campaign(tmp_path):
    path, one = tmp_path / "c.yaml", write_document(campaign())
    path.write_text(f"---\nkind: Service\n---\n{one}---\n")
    assert load_one(path, FaultCampaign).metadata.name == "test"
    path.write_text(f"{one}---\n{one}")
    assert len(load_all(path)) == 2
    with pytest.raises(BadInput, match="holds 2 of kind FaultCampaign"):
        load_one(path, FaultCampaign)


def test_a_campaign_saved_from_a_cluster_loads(tmp_path):
    saved = campaign() | {"status": {"phase": "Finished"}, "metadata": {"name": "test", "uid": "1"}}
    assert load_one(write(tmp_path / "c.yaml", saved), FaultCampaign).spec.task_count == 4


def test_unnamed_faults_get_distinct_names():
    faults = [{"inject": {"hang": {}}}, {"inject": {"hang": {}}}, {"name": "hang-2", "inject": {"drop": {}}}]
    (step,) = parse_campaign("file", campaign(steps=[{"name": "s", "tasks": 1, "faults": faults}])).spec.steps
    assert list(step.named_faults()) == ["hang", "hang-3", "hang-2"]


def test_arguments_and_variables_of_a_process_are_taken_as_typed(tmp_path):
    (tmp_path / "l.yaml").write_text(LOCAL + "  - {name: a, command: [x, 1.10, 007], env: {DEBUG: no}}")
    (process,) = load_one(tmp_path / "l.yaml", LocalAgents).processes
    assert (process.command, process.env) == (["x", "1.10", "007"], {"DEBUG": "no"})


@pytest.mark.parametrize(
    ("argument", "fix"),
    [
        ("$(services.b)", "did you mean services.a?"),
        ("$(config)", "add shim.config"),
        ("$(env.NOT_SET)", "export"),
    ],
)
def test_placeholders_of_a_process_must_be_defined(tmp_path, argument, fix):
    (tmp_path / "l.yaml").write_text(LOCAL + f"  - {{name: a, command: [x, {argument}]}}")
    with pytest.raises(BadInput) as refusal:
        load_all(tmp_path / "l.yaml")
    assert fix in str(refusal.value)


def test_the_callers_environment_wins_over_the_fallback_and_stays_text():
    text, values = "$(env.URL:-$(services.model)/v1)", {"services.model": "http://m"}
    assert fill_setting(text, values, {}) == "http://m/v1"
    assert fill_setting(text, values, {"URL": "http://real/$(PORT)"}) == "http://real/$(PORT)"


def test_a_mistake_in_a_pods_annotation_is_given_by_the_line_of_the_file(tmp_path):
    text = "metadata:\n  annotations:\n    chaosagents.dev/shim: |\n      agent: a\n      helth: /h\n"
    (tmp_path / "pod.yaml").write_text(text)
    with pytest.raises(BadInput, match=r"pod.yaml:5: helth .*did you mean health\?"):
        load_all(tmp_path / "pod.yaml")


def test_routes_have_a_short_form_and_well_known_originals():
    routes = parse_pod_wiring(
        "pod", "routes: {llm: OPENAI_BASE_URL, a: {env: A, default: 'http://a'}}"
    ).routes
    assert [route.fallback for route in routes.values()] == ["https://api.openai.com/v1", "http://a"]
    with pytest.raises(BadInput, match="inbound is taken"):
        parse_pod_wiring("pod", "routes: {inbound: A}")


DOCUMENTS = [
    read_documents(name, (DEMO / name).read_bytes())[0] for name in ("campaign.yaml", "fragile.yaml")
]
PLACES = [(document.data, location) for document in DOCUMENTS for location in document.lines if location]


@given(
    st.sampled_from(PLACES),
    st.sampled_from(
        [None, True, -1, 0.5, 10**30, "", "$(x)", "(", [], [[]], [None], {}, {"a": None}, {"at": 1}]
    ),
)
@settings(derandomize=True, deadline=None, max_examples=400)
def test_any_value_anywhere_loads_or_is_refused_by_line(tmp_path_factory, place, value):
    data, (*parents, key) = copy.deepcopy(place[0]), place[1]
    holder = data
    for step in parents:
        holder = holder[step]
    holder[key] = value
    path = write(tmp_path_factory.getbasetemp() / "varied.yaml", data)
    try:
        (model,) = load_all(path)
    except BadInput as refusal:
        assert all(mistake.startswith(f"{path}:") for mistake in refusal.args)
    else:
        assert type(model).model_validate(model.written()).written() == model.written()
