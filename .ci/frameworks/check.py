"""Runs each program under `kurahi evidence run`, and checks its jobs against what it did."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from model import SCRIPT, Model

PASSWORD = "Vt7kQx2Rm9Lp4Wz8"
PROMPTS = {"triage": "Check order 4711.", "billing": "Is order 4711 paid?"}
# Whether each tool fails, and what its result or error holds.
RESULTS = {
    "ask_billing": (False, "It is paid."),
    "lookup_order": (False, "Order 4711 is paid."),
    "notify": (True, "no mail reaches ops"),
}


@dataclass
class Job:
    id: str
    verdict: dict[str, Any]
    events: list[dict[str, Any]]

    def all(self, kind: str) -> list[dict[str, Any]]:
        return [event["data"] for event in self.events if event["type"] == kind]

    def tokens(self) -> list[tuple[int, ...]]:
        usages = [turn["usage"] for turn in self.all("model.turn")]
        return [(it["input"], it.get("cacheRead", 0), it["output"]) for it in usages]


def equal(recorded: object, done: object) -> None:
    assert recorded == done, f"recorded {recorded!r}, but the program did {done!r}"


def record(program: list[str], exit_code: int) -> tuple[list[Job], Model]:
    with TemporaryDirectory() as home:
        Path(home, "kolo.json").write_text("{evidence: {includePrompts: true}}")
        model = Model()
        environment = {
            "PATH": os.environ["PATH"],
            "KOLO_HOME": home,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "none",
            "DB_PASSWORD": PASSWORD,
        }

        def kurahi(code: int, verb: str, *arguments: str) -> list[Any]:
            command = ["kurahi", "evidence", verb, "--json", *arguments]
            ran = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
            equal(ran.returncode, code)
            answers = ran.stdout.splitlines() if verb == "run" else [ran.stdout]
            return [json.loads(answer) for answer in answers]

        jobs = []
        for signed in kurahi(exit_code, "run", "--", *program):
            job = signed["jobId"]
            log = Path(home, "evidence", job, "events.jsonl").read_bytes()
            events = [json.loads(line) for line in log.splitlines()]
            jobs.append(Job(job, kurahi(0, "verify", job)[0], events))
        for file in filter(Path.is_file, Path(home).rglob("*")):
            assert PASSWORD.encode() not in file.read_bytes(), f"{file} holds the password"
        return jobs, model


def check_whole_run(*program: str) -> None:
    jobs, model = record(list(program), 0)
    equal([job.all("job.start")[0]["agent"] for job in jobs], list(SCRIPT))
    equal([job.all("job.start")[0].get("parentJobId") for job in jobs], [None, jobs[0].id])
    for job, (agent, script) in zip(jobs, SCRIPT.items()):
        calls = [step for step in script if not isinstance(step, str)]
        steps = ["model.turn", "tool.call", "tool.result"] * len(calls) + ["model.turn"]
        equal([event["type"] for event in job.events], ["job.start", *steps, "job.end"])
        equal(job.verdict["completeness"], "complete")
        equal(job.all("job.end")[0]["status"], "succeeded")
        equal(job.all("job.start")[0]["prompt"], PROMPTS[agent])
        equal(job.tokens(), model.billed[agent])
        equal(job.all("model.turn")[-1]["text"], script[-1])
        equal(
            [(call["toolCallId"], call["name"], call["args"]) for call in job.all("tool.call")],
            [(f"call_{name}", name, arguments) for name, arguments in calls],
        )
        for result in job.all("tool.result"):
            fails, text = RESULTS[result["name"]]
            equal(result["isError"], fails)
            assert text in json.dumps(result), f"{result} lacks {text!r}"
    print("ok:", *program)


def check_killed_run(*program: str) -> None:
    jobs, model = record(list(program), 128 + 9)
    equal({job.verdict["completeness"] for job in jobs}, {"interrupted"})
    billed = [turn for turns in model.billed.values() for turn in turns]
    equal(sorted(turn for job in jobs for turn in job.tokens()), sorted(billed))
    equal([call["name"] for job in jobs for call in job.all("tool.call")], ["lookup_order"])
    print("ok:", *program)


if __name__ == "__main__":
    check_whole_run(sys.executable, "-B", "with_pydantic_ai.py")
    check_whole_run(sys.executable, "-B", "with_openai_agents.py")
    check_whole_run("node", "with-vercel-ai.js")
    check_killed_run(sys.executable, "-B", "with_pydantic_ai.py", "--die")
