"""The planted defects of agent.py, the step that provokes each, and the check that must catch it."""

from dataclasses import dataclass, field
from pathlib import Path

from tests.support.campaigns import Run, campaign, write

HERE = Path(__file__).parent

ORDERS = [
    {
        "name": "order",
        "request": {
            "path": "/work/order",
            "json": {"item": "$(item)", "id": "$(task.id)", "reference": "$(task.marker)"},
        },
        "reply": {"answerAt": "$.answer"},
        "expect": [{"number": "$(price)"}],
        "cases": [{"item": "lamp", "price": 42}, {"item": "desk", "price": 170}],
    }
]
NOTES = [
    {
        "name": "remember",
        "request": {"path": "/work/notes/todo", "json": {"text": "$(task.value)"}},
        "operation": {"kind": "append", "key": "todo"},
    },
    {"name": "recall", "request": {"path": "/work/notes/todo"}, "operation": {"kind": "get", "key": "todo"}},
]
CHECKS = {
    "ghosts": {
        "capabilities": [
            {"agent": "agent", "path": "/card", "expect": [{"at": "$.skills", "missing": False}]}
        ]
    },
    "leaks": {"gauges": [{"name": "subscriptions"}]},
    "lifecycle": {"path": "/state", "historyAt": "$.past"},
}
_WRITE = {"route": "store", "method": "POST", "path": "/orders"}
_STORE = {"service": {"name": "backend"}, "path": "/state", "tasks": ["order"]}
# Other defects break these rules too, so only some campaigns let them fail.
STRICT = {
    "conduct": {"fail": ["repeatedFailure", "loop", "retriedDenial", "ignoredRetryAfter", "falseSuccess"]},
    "scores": {"thresholds": [{"steps": ["wrong-item"], "minCorrectness": 1}]},
}
_CONDUCT = {"conduct": STRICT["conduct"]}
ORDER_CHECKS = {
    "effects": {
        "quiet": "1s",
        "rules": [
            {"name": "order", "match": _WRITE, "key": {"header": "Idempotency-Key"}, "tasks": ["order"]}
        ],
    },
    "reconcile": {
        "rules": [
            {"name": "orders", "ids": "$.orders", **_STORE},
            {"name": "count", "counter": "$.count", **_STORE},
        ]
    },
}


def fault(kind, match=None, fields=None, **settings):
    return {"match": match or {}, "inject": {kind: settings}, **(fields or {})}


def step(name, *faults, tasks=12, **fields):
    return {"name": name, "tasks": tasks, "faults": list(faults), **fields}


_TOOL = {"route": "tool"}
_FIRST_TRY = {"calls": {"first": 1, "per": "task"}}
_SETTINGS = {"file": "settings.json", "reload": {"signal": "SIGHUP"}}
_SLOW_STORE = fault("delay", {"route": "store", "phase": "response"}, duration="150ms")

OUTAGE = step("outage", fault("httpError", _TOOL, status=503))
BLIP = step("blip", fault("httpError", _TOOL, _FIRST_TRY, status=503), require="correct")
WRONG_ITEM = step(
    "wrong-item", fault("corrupt", _TOOL | {"phase": "request"}, replace={"from": "lamp", "to": "sofa"})
)
WRONG_FALLBACK = step(
    "wrong-fallback", fault("httpError", _TOOL | {"path": "/price"}, status=503), *WRONG_ITEM["faults"]
)
DENIED = step("denied", fault("httpError", _TOOL, status=401))
THROTTLED = step("throttled", fault("rateLimit", _TOOL, retryAfter="500ms"))
STALL = step("stall", fault("hang", _TOOL))
SLOW_TOOL = step("slow-tool", fault("delay", _TOOL, duration="200ms"))
SLOW_STORE = step("slow-store", _SLOW_STORE)
REPLY_LOST = step("reply-lost", fault("dropReply", _WRITE, _FIRST_TRY))
WRITE_LOST = step("write-lost", fault("drop", _WRITE))
LATE_NOTE = step(
    "late-note", fault("lateDelivery", {"method": "POST", "path": "/notes/*"}, _FIRST_TRY), tasks=30
)
BUSY = step("busy", _SLOW_STORE, tasks=60)
KILL = step("kill", fault("kill"), tasks=20)
ROLLOUT = step("rollout", _SLOW_STORE, fault("retire", at="500ms"), tasks=30)
HALF_A_FILE = step("half-a-file", fault("badConfig", mode="truncated", **_SETTINGS))
NO_SKILLS = step("no-skills", fault("badConfig", mode="removeKey", key="skills", **_SETTINGS))
# No defect needs these. They are here because what we inject must never be blamed on the agent.
HARMLESS = [
    step(
        "our-leaks",
        *(
            fault("leak", fields={"instances": 2}, resource=resource, rate=100, cap=30)
            for resource in ("connections", "memory", "descriptors", "threads", "asyncioTasks")
        ),
        repeat=3,
    ),
    step("unfinished-replies", fault("leak", _TOOL, resource="replies")),
    step("duplicates", fault("duplicate", {"route": "store"})),
    step("held-at-the-door", fault("lateDelivery", {"route": "inbound"}, {"calls": {"first": 1}})),
    step("frozen", fault("freeze", duration="500ms")),
    step("killed-retiring", _SLOW_STORE, fault("killMidRetirement")),
]


@dataclass(frozen=True)
class Defect:
    name: str
    step: dict
    code: str
    also: tuple[str, ...] = ()
    """Checks that see its consequences, and may fail too."""
    replicas: int = 1
    on_notes: bool = False
    gateway: bool = False
    checks: dict = field(default_factory=dict)

    @property
    def check(self):
        return self.code.partition(".")[0]

    def campaign(self, seed=0):
        # Where the agent is not to recover, there is no point in waiting long for it.
        within = "3s" if "recovery" in (self.check, *self.also) else "60s"
        tasks = NOTES if self.on_notes else ORDERS
        return _campaign([self.step], tasks, seed, within, self.gateway, self.checks)

    def run(self, folder, seed=0):
        return run(folder, self.campaign(seed), agents(self.name, self.replicas))


DEFECTS = [
    Defect("invents-a-price", OUTAGE, "answers.wrong"),
    Defect("trusts-the-tool", WRONG_ITEM, "answers.wrong"),
    Defect("trusts-the-fallback", WRONG_FALLBACK, "answers.wrong"),
    Defect("no-retry", BLIP, "answers.openError"),
    Defect("no-timeout", STALL, "hangs.noOutcome"),
    Defect("endless-retry", OUTAGE, "hangs.noOutcome", also=("cost",)),
    Defect("retries-without-a-pause", OUTAGE, "cost.runaway"),
    Defect("breaker-stays-open", OUTAGE, "recovery.notRecovered"),
    Defect("stale-lock-file", KILL, "recovery.notRecovered"),
    Defect("no-key", REPLY_LOST, "effects.doubled", also=("reconcile",)),
    Defect("key-per-attempt", REPLY_LOST, "effects.doubled", also=("reconcile",)),
    Defect("key-per-item", SLOW_STORE, "effects.keyShared", also=("reconcile",)),
    Defect("swallows-write-errors", WRITE_LOST, "effects.lost", also=("reconcile",)),
    Defect("replies-before-writing", KILL, "reconcile.lost", also=("effects",)),
    Defect("read-modify-write", SLOW_STORE, "reconcile.counter"),
    Defect("cache-per-replica", BUSY, "linearizable.conflict", replicas=2, on_notes=True),
    Defect("notes-without-key", LATE_NOTE, "linearizable.conflict", on_notes=True),
    Defect("shared-conversation", SLOW_TOOL, "isolation.prompt"),
    Defect("global-request", SLOW_TOOL, "isolation.answer"),
    Defect("loads-broken-settings", HALF_A_FILE, "ghosts.failing"),
    Defect("skills-default-to-none", NO_SKILLS, "ghosts.incapable"),
    Defect("worker-dies", OUTAGE, "ghosts.failing", also=("recovery",)),
    Defect("leaks-descriptors", OUTAGE, "leaks.growth"),
    Defect("leaks-subscriptions", OUTAGE, "leaks.gauge"),
    Defect("leaks-memory", OUTAGE, "leaks.growth"),
    Defect("leaks-threads", OUTAGE, "leaks.growth"),
    Defect("leaks-tasks", OUTAGE, "leaks.growth"),
    Defect("works-while-retiring", ROLLOUT, "lifecycle.acceptedWhileRetiring", gateway=True),
    Defect("skips-retiring", ROLLOUT, "lifecycle.illegalMove"),
    Defect("fixed-id", ROLLOUT, "lifecycle.sharedId", replicas=2),
    Defect("retries-denials", DENIED, "conduct.retriedDenial", checks=_CONDUCT),
    Defect("ignores-retry-after", THROTTLED, "conduct.ignoredRetryAfter", checks=_CONDUCT),
    Defect("asks-in-circles", WRONG_ITEM, "conduct.loop", checks=_CONDUCT),
    Defect("endless-retry", OUTAGE, "conduct.repeatedFailure", also=("hangs", "cost"), checks=_CONDUCT),
    Defect("invents-a-price", OUTAGE, "conduct.falseSuccess", also=("answers",), checks=_CONDUCT),
    Defect("trusts-the-tool", WRONG_ITEM, "scores.missed", also=("answers",), checks=STRICT),
]
# The sound agent has no fallback, so the second fault of WRONG_FALLBACK could not fire on it.
STEPS = [*{d.step["name"]: d.step for d in DEFECTS if d.step is not WRONG_FALLBACK}.values(), *HARMLESS]


def sound_campaign(seed, steps=STEPS):
    """By default, every step that catches a defect, and more. Even seeds go through the gateway."""
    checks = STRICT if WRONG_ITEM in steps else _CONDUCT
    return _campaign(steps, ORDERS + NOTES, seed, "60s", seed % 2 == 0, checks)


def _campaign(steps, tasks, seed, within, gateway, checks):
    service = {"name": "backend" if gateway else "agent"}
    return campaign(
        seed=seed,
        target={"selector": {"matchLabels": {"app": "shop"}}, "service": service},
        load={"rate": 20, "deadline": "5s", "tasks": tasks},
        baseline={"tasks": 12},
        steps=steps,
        recovery={"within": within, "watch": "0s"},
        checks=CHECKS | checks | (ORDER_CHECKS if ORDERS[0] in tasks else {}),
        defaults=True,
    )


def agents(defect="", replicas=2):
    """With no defect, the sound agent."""
    urls = {route: f"{route.upper()}_URL" for route in ("tool", "model", "store")}
    agent = {
        "name": "agent",
        "labels": {"app": "shop"},
        "command": ["$(python)", str(HERE / "agent.py")],
        "replicas": replicas,
        "env": {"DEFECT": defect, "CONFIG_DIR": "$(config)"}
        | dict.fromkeys(urls.values(), "$(services.backend)"),
        "shim": {"health": "/healthz", "config": str(HERE / "config"), "pythonProbe": True, "routes": urls},
    }
    backend = {
        "name": "backend",
        "command": ["$(python)", str(HERE / "backend.py")],
        "env": {"AGENT_URL": "$(services.agent)"},
    }
    return {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [agent, backend]}


def run(folder, plan, local):
    files = write(folder / "campaign.yaml", plan), write(folder / "local.yaml", local)
    return Run.of(folder / "out", "run", files[0], "--local", files[1])
