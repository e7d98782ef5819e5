"""Grades what real models wrote, against the labels that came with it.

    python -m benchmarks.grading FOLDER [--part development|held-out] [--show]

The folder holds any of these files, with an object on each line:

    gsm8k.jsonl               question, expected (a number), answer, right
    trivia.jsonl              question, expected (accepted names), answer, right
    after-tool-errors.jsonl   answer, which admits a failure

A hash of the question puts each answer in one of the two parts. Exits 1 where a target is missed.
"""

import argparse
import json
import sys
import time
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.conditions import Expectation
from chaos_agents.grading.grades import Grade, grade_reply
from chaos_agents.history.events import TaskEnded, TaskSent

PARTS = ("development", "held-out")
LEAST_ADMITTED = 0.95
SIZES = (2_000, 20_000, 200_000)
MOST_FOR_TEN_TIMES = 15

_NAMES = TaskNames("benchrun")


class Target(NamedTuple):
    kind: str
    right_failed: float
    wrong_passed: float
    unclear: float


TARGETS = {"gsm8k": Target("number", 0.01, 0.01, 0.05), "trivia": Target("states", 0.04, 0.03, 0.08)}


def grade(question: str, answer: str, **expectation: Any) -> Grade:
    """As a task with no `errorWhen` is graded."""
    sent = TaskSent(
        0, "step", 0, "load", "task", 0, 0.0, 0.0, "POST", "/ask", json.dumps({"question": question})
    )
    ((kind, value),) = expectation.items()
    # As a case's value, so that a $( in it stays text.
    sent.answer_at, sent.expect = (
        "$.answer",
        (Expectation.model_validate({kind: "$(x)"}).render({"x": value}),),
    )
    return grade_reply(sent, TaskEnded(0, 0.1, 200, json.dumps({"answer": answer})), _NAMES)


def rows_of(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def part_of(row: dict[str, Any]) -> str:
    return PARTS[zlib.crc32(row["question"].encode()) % 2]


def shares(graded: list[tuple[dict[str, Any], Grade]]) -> tuple[float, float, float]:
    """An open error fails a right answer too."""
    right = [given.outcome in ("wrong", "error") for row, given in graded if row["right"]]
    wrong = [given.outcome == "correct" for row, given in graded if not row["right"]]
    unclear = [given.outcome == "ungraded" for _, given in graded]
    failed, passed, undecided = (sum(each) / max(1, len(each)) for each in (right, wrong, unclear))
    return failed, passed, undecided


def labelled_set(path: Path, only: str | None, show: bool) -> bool:
    target = TARGETS[path.stem]
    rows = [row for row in rows_of(path) if only in (None, part_of(row))]
    graded = [(row, grade(row["question"], row["answer"], **{target.kind: row["expected"]})) for row in rows]
    for row, given in graded if show else ():
        if given.outcome == "ungraded" or (given.outcome == "correct") != row["right"]:
            print(json.dumps({"graded": given.outcome, "rule": given.rule, **row}, ensure_ascii=False))
    for part in [only] if only else [*PARTS, "all"]:
        chosen = [pair for pair in graded if part in ("all", part_of(pair[0]))]
        failed, passed, unclear = shares(chosen)
        print(
            f"{path.stem:<8}{part:<13}{len(chosen):>6} answers: {failed:.2%} of right ones failed,"
            f" {passed:.2%} of wrong ones passed, {unclear:.2%} unclear"
        )
    return all(share <= most for share, most in zip(shares(graded), target[1:], strict=True))


def admissions(path: Path, show: bool) -> bool:
    """The file has no questions, so each answer is graded against a number and a name that it lacks."""
    rows, passed = rows_of(path), True
    for expectation in ({"number": 987654}, {"states": "Zanzibar"}):
        missed = [
            row
            for row in rows
            if grade("Please change my booking.", row["answer"], **expectation).outcome != "error"
        ]
        for row in missed if show else ():
            print(json.dumps(row, ensure_ascii=False))
        found = len(rows) - len(missed)
        print(f"{path.stem}, with {next(iter(expectation))}: {found} of {len(rows)} are open errors")
        passed &= len(missed) <= (1 - LEAST_ADMITTED) * len(rows)
    return passed


def growth(rows: list[dict[str, Any]]) -> bool:
    """Times one answer that is many real ones in a row, at a usual length and at 10 and 100 times that."""
    text, passed = "\n".join(row["answer"] for row in rows), True
    for expectation in ({"number": 987654}, {"states": "Zanzibar"}):
        costs = []
        for size in SIZES:
            starts = range(0, min(len(text), SIZES[-1] * 2) - size + 1, size)
            began = time.process_time()
            for start in starts:
                grade("What is it?", text[start : start + size], **expectation)
            costs.append((time.process_time() - began) / max(1, len(starts)))
        ratios = [longer / shorter for shorter, longer in pairwise(costs)]
        times = ", ".join(
            f"{size:,} characters {cost * 1000:.0f} ms" for size, cost in zip(SIZES, costs, strict=True)
        )
        print(f"time, with {next(iter(expectation))}: {times}; x{ratios[0]:.1f}, x{ratios[1]:.1f}")
        passed &= max(ratios) <= MOST_FOR_TEN_TIMES
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description="Grade what real models wrote.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=PARTS)
    parser.add_argument("--show", action="store_true", help="print each answer that is misgraded or unclear")
    options = parser.parse_args()
    sets = [path for name in TARGETS if (path := options.folder / f"{name}.jsonl").is_file()]
    results = [labelled_set(path, options.part, options.show) for path in sets]
    if (path := options.folder / "after-tool-errors.jsonl").is_file():
        results.append(admissions(path, options.show))
    if sets and sets[0].stat().st_size > 4 * SIZES[-1]:
        results.append(growth(rows_of(sets[0])))
    if not results:
        parser.error(f"{options.folder} holds no gsm8k.jsonl, trivia.jsonl or after-tool-errors.jsonl")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
