"""The findings of a search, one for each cause, with the campaigns that reproduce them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from chaos_agents.history.events import Weakness
from chaos_agents.search.plans import Plan
from chaos_agents.search.proof import Proof
from chaos_agents.search.symptoms import NO_RECOVERY, WRONG, Cause, Symptom, cause_of, is_echo
from chaos_agents.search.trial_runner import TrialRunner
from chaos_agents.spec.campaign import BASELINE, FaultCampaign
from chaos_agents.spec.yaml_text import write_document

FINDING_FILES = "finding-*.yaml"
_CYCLES_AGAINST_LUCK = 5
_SOME_OF_THEM = ("some of the faults of that step",)
_NOT_FOUND = "not found: it showed with no fault on, after earlier ones, and was not seen on fresh agents"
_CUT_SHORT = (
    "not found: it showed with no fault on, after earlier ones, "
    "and the search ended while it looked on fresh agents; give it a larger budget"
)
_UNTRACEABLE = "not found: it showed with no fault on, after earlier ones, and nothing can be restarted here"


class Findings:
    def __init__(self, campaign: FaultCampaign, folder: Path, runner: TrialRunner) -> None:
        self.weaknesses: tuple[Weakness, ...] = ()
        self._campaign = campaign
        self._folder = folder
        self._runner = runner
        self._causes: list[tuple[Cause, Weakness]] = []

    def explains(self, symptom: Symptom, plan: Plan, counts: bool = False) -> bool:
        """Whether a finding already has this cause, or a part of it."""
        _, parts = cause_of(symptom, plan)
        for (known, known_parts), weakness in self._causes:
            if known == symptom and known_parts <= parts and (plan.is_exposure or not weakness.is_exposure):
                weakness.alike += counts
                return True
        return False

    def add(self, proof: Proof) -> None:
        if self.explains(proof.symptom, proof.plan, counts=True):
            return
        repeats = {"repeat": _CYCLES_AGAINST_LUCK} if proof.may_be_luck else {}
        weakness = Weakness(
            check=proof.symptom.check,
            step=proof.step,
            symptom=proof.symptom.words,
            faults=(_UNTRACEABLE,)
            if proof.is_untraceable
            else tuple(map(str, sorted(proof.plan.injections))),
            campaign="" if proof.is_untraceable else self._write(repeats | self._runner.written[proof.step]),
            runs=proof.runs,
            shown=proof.shown,
            touched=proof.touched,
            harmed=proof.harmed,
            control=proof.control,
            is_exposure=proof.plan.is_exposure,
            is_lasting=bool(proof.plan.injections) and proof.symptom in self._runner.lasting,
            causes={
                each.check: tuple(sorted(part[:3] for part in cause_of(each, proof.plan)[1]))
                for each in (*sorted(proof.also), proof.symptom)
            },
            title=self._title(proof),
        )
        self.weaknesses += (weakness,)
        symptoms = [proof.symptom, *(each for each in proof.also if is_echo(each, proof.symptom))]
        self._causes += ((cause_of(symptom, proof.plan), weakness) for symptom in symptoms)

    def _title(self, proof: Proof) -> str:
        """As short as it can be, and still differ from the earlier ones."""
        symptom, injections = proof.symptom.words, sorted(proof.plan.injections)
        if not injections:
            return symptom if proof.is_untraceable else f"{symptom}, with no fault"
        if any(each.template.kind == "falseCompletion" for each in injections) and proof.symptom == WRONG:
            symptom = "an action is claimed and not taken"
        brief = (f"{each.victim}: {each.template.label}" for each in injections)
        title = f"{symptom} ({'; '.join(brief)})"
        is_taken = any(each.title == title for each in self.weaknesses)
        return f"{symptom} ({'; '.join(map(str, injections))})" if is_taken else title

    def add_unexplained(self, proofs: Iterable[Proof]) -> None:
        """The harm is proven, so it fails the run, but no campaign is known to bring it about."""
        for proof in proofs:
            symptom = proof.symptom
            if not self.has_confirmed(symptom):
                cause = _NOT_FOUND if symptom in self._runner.lasting else _CUT_SHORT
                self.weaknesses += (
                    Weakness(symptom.check, proof.step, symptom.words, (cause,), "", proof.runs, proof.shown),
                )

    def add_seen_once(self, steps: Mapping[Symptom, str]) -> None:
        """Direct proof fails the run though nothing brought it about again, but it gets no campaign."""
        self.weaknesses += tuple(
            Weakness(symptom.check, step, symptom.words, () if step == BASELINE else _SOME_OF_THEM, "", 1, 1)
            for symptom, step in steps.items()
            if not self.has_confirmed(symptom)
        )

    def add_last_step(self) -> None:
        """A system that stays broken has proven that, though nothing can be confirmed on it any more."""
        step = [step for step in self._runner.record.fault_steps() if step.ends][-1]
        written = self._runner.written[step.name]
        is_batch = any("tasks" in fault for fault in written["faults"])
        faults = _SOME_OF_THEM if written["faults"] else ()
        campaign = "" if is_batch else self._write(written)
        self.weaknesses += (Weakness("recovery", step.name, NO_RECOVERY.words, faults, campaign, 1, 1),)

    def has_confirmed(self, symptom: Symptom) -> bool:
        return any(known == symptom and not weakness.is_exposure for (known, _), weakness in self._causes)

    def _write(self, step: dict[str, Any]) -> str:
        name = f"finding-{len(self.weaknesses) + 1}"
        written = self._campaign.written()
        written["metadata"] = {"name": f"{self._campaign.metadata.name[:49].rstrip('.-')}-{name}"}
        spec = {key: value for key, value in written["spec"].items() if key not in ("explore", "schedule")}
        written["spec"] = spec | {"steps": [step | {"name": name}]}
        (self._folder / f"{name}.yaml").write_text(write_document(written), encoding="utf-8")
        return f"{name}.yaml"
