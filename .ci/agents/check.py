"""Runs each real agent with our hooks, and checks its jobs against what the run did."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from dataclasses import asdict
from pathlib import Path

from agents import Agent, Claude, Codex, Gemini, write
from model import Model, Reply

WORK, HELP, MORE, SLOW = "Raise the limit.", "Sign the log.", "Lower it again.", "Run the backup."


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
        time.sleep(0.05)
    return found


class Checks(unittest.TestCase):
    agent: Agent

    def setUp(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.home, self.project = scratch / "home", scratch / "project"
        agent, shell = self.agent, self.agent.shell
        work = [
            Reply("Adding.", [agent.create(self.project / "NEWS", "More room.")]),
            Reply("Raising.", [shell("sed -i s/10/20/ limits.ini && mv old.txt new.txt")]),
            Reply("Testing.", [shell("sh -c 'exit 4'")]),
            Reply("Both.", [shell("sleep 0.5; cat limits.ini"), shell("cat NEWS")]),
            Reply("Removing.", [shell("rm log.txt")]),
            *agent.delegate(HELP),
            Reply("It is 20."),
        ]
        self.model = Model(
            {
                WORK: work,
                HELP: [Reply("Signing.", [shell("echo two >> log.txt")]), agent.report("Signed.")],
                MORE: [Reply("Lowering.", [shell("sed -i s/20/5/ limits.ini")]), Reply("It is 5.")],
                SLOW: [Reply("Starting.", [shell("echo begun > backup.txt; sleep 20")])],
            }
        )
        self.addCleanup(self.model.server_close)
        self.addCleanup(self.model.shutdown)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.env |= agent.set_up(self.home, self.project, self.model.url)

        for name, text in {"limits.ini": "a = 10\r\n", "old.txt": "x\n", "log.txt": ""}.items():
            write(self.project / name, text)
        self.call("git", "init", "-q")
        self.call("git", "add", ".")
        self.call("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Start")
        # These are not committed, and not the agent's.
        write(self.project / "log.txt", "one\n")
        write(self.project / "draft.txt", "mine\n")
        self.kurahi("hook", "install", agent.name)

    def call(self, *command, stdin=""):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            input=stdin.encode(),
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, (command, done.stdout, done.stderr))
        return done.stdout.decode()

    def kurahi(self, *arguments):
        return self.call("kurahi", "evidence", *arguments)

    def files(self):
        return {path.name: path.read_bytes() for path in self.project.iterdir() if path.is_file()}

    def jobs(self, count, *options):
        """The summaries of the signed jobs, oldest first."""

        def signed():
            listed = json.loads(self.kurahi("list", "--json", *options))["jobs"]
            shown = (self.kurahi("show", job["jobId"], "--json", *options) for job in listed)
            jobs = [json.loads(it)["summary"] for it in shown]
            return len(jobs) >= count and all(job["signed"] for job in jobs) and jobs

        jobs = wait_for(signed, 10)
        self.assertEqual(len(jobs), count)
        self.kurahi("verify", "--all", *options)
        return sorted(jobs, key=lambda job: job["firstReportedAt"] or job["startedAt"])

    def expect(self, job, prompt, **expected):
        charged = list(map(asdict, self.model.charged[prompt]))
        usage = {kind: sum(turn[kind] for turn in charged) for kind in charged[0]}
        expected |= {"modelTurns": len(charged), "promptChars": len(prompt), "usage": usage}
        found = job | {
            "usage": {kind: job["usage"].get(kind, 0) for kind in usage},
            "filesChanged": sorted(Path(path).name for path in job["filesChanged"]),
        }
        self.assertEqual({name: found[name] for name in expected}, expected)

    def reverse(self, job):
        self.call("git", "apply", "-R", stdin=self.kurahi("diff", job["jobId"]))

    def test_a_session(self):
        first = self.files()
        self.call(*self.agent.command(WORK, None))
        work, child = self.jobs(2)
        second = self.files()
        self.call(*self.agent.command(MORE, work["sessionKey"].rpartition(":")[2]))
        *_, more = self.jobs(3)

        calls = 6 + len(self.agent.delegate(HELP))
        outcomes = {"toolCalls": calls, "toolErrors": 2, "toolOutcomesUnknown": 0}
        outcomes |= {"status": "succeeded", "permissions": {"allowed": 0, "denied": 1}}
        changed = ["NEWS", "limits.ini", "log.txt", "new.txt", "old.txt"]
        commit = self.call("git", "rev-parse", "HEAD").strip()
        self.expect(work, WORK, filesChanged=changed, gitCommit=commit, **outcomes)
        self.expect(child, HELP, filesChanged=["log.txt"], parentJobId=work["jobId"])
        self.expect(more, MORE, filesChanged=["limits.ini"], sessionKey=work["sessionKey"])
        self.reverse(more)
        self.assertEqual(self.files(), second)
        self.reverse(work)
        self.assertEqual(self.files(), first)

        status = json.loads(self.kurahi("hook", "status", "--json"))["agents"]
        (status,) = (it for it in status if it["installed"])
        self.assertEqual((status["lastFailure"], status["problems"]), (None, []))

        transcripts = str(self.home / self.agent.transcripts)
        self.assertEqual(self.kurahi("import", transcripts), "")
        elsewhere = ("--home", str(self.home / "imported"))
        self.kurahi("import", transcripts, *elsewhere)
        work, child, more = self.jobs(3, *elsewhere)
        self.expect(work, WORK, source="import", **outcomes)
        self.expect(child, HELP, parentJobId=work["jobId"])
        self.expect(more, MORE)

    def stop_with(self, number):
        before = self.files()
        quiet = {name: subprocess.DEVNULL for name in ("stdin", "stdout", "stderr")}
        command = self.agent.command(SLOW, None)
        with subprocess.Popen(
            command, cwd=self.project, env=self.env, start_new_session=True, **quiet
        ) as process:
            wait_for(lambda: self.files().get("backup.txt"), 120)
            time.sleep(0.5)
            os.killpg(process.pid, number)
        (job,) = self.jobs(1)
        self.assertTrue(job["gaps"]["interrupted"])
        self.expect(job, SLOW, toolCalls=1, filesChanged=["backup.txt"])
        self.reverse(job)
        self.assertEqual(self.files(), before)

    def test_ctrl_c(self):
        self.stop_with(signal.SIGINT)

    def test_a_kill(self):
        self.stop_with(signal.SIGKILL)


class ClaudeChecks(Checks):
    agent = Claude()


class CodexChecks(Checks):
    agent = Codex()


class GeminiChecks(Checks):
    agent = Gemini()


del Checks

if __name__ == "__main__":
    unittest.main()
