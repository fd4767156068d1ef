"""How each agent is set up to use the stand-in model, and what its tools are called."""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path

from model import Call, Reply, Script

BIN = Path(__file__).resolve().parent / "node_modules" / ".bin"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Agent(ABC):
    name: str
    transcripts: str

    @abstractmethod
    def set_up(self, home: Path, project: Path, url: str) -> dict[str, str]:
        """Writes its settings, which forbid `rm`, and gives its environment."""

    @abstractmethod
    def command(self, prompt: str, session: str | None) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def create(self, path: Path, line: str) -> Call: ...

    @abstractmethod
    def delegate(self, prompt: str) -> Script: ...

    def report(self, answer: str) -> Reply:
        """How a sub-agent gives its answer."""
        return Reply(answer)


class Claude(Agent):
    name = "claude-code"
    transcripts = ".claude/projects"

    def set_up(self, home: Path, project: Path, url: str) -> dict[str, str]:
        rules = {"allow": ["Bash", "Write"], "deny": ["Bash(rm *)"]}
        write(home / ".claude/settings.json", json.dumps({"permissions": rules}))
        return {
            "CLAUDE_CODE_TMPDIR": str(home),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }

    def command(self, prompt: str, session: str | None) -> list[str]:
        options = ["--model", "claude-sonnet-4-6", "--permission-mode", "default"]
        resume = ["--resume", session] if session else []
        return [str(BIN / "claude"), "-p", prompt, *options, *resume]

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def create(self, path: Path, line: str) -> Call:
        return Call("Write", {"file_path": str(path), "content": f"{line}\n"})

    def delegate(self, prompt: str) -> Script:
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return [Reply("Handing over.", [Call("Agent", task | {"run_in_background": False})])]


class Codex(Agent):
    name = "codex"
    transcripts = ".codex/sessions"

    def set_up(self, home: Path, project: Path, url: str) -> dict[str, str]:
        settings = [
            'model = "gpt-5.5"',
            'model_provider = "local"',
            'sandbox_mode = "workspace-write"',
            "allow_login_shell = false",
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            'otel.metrics_exporter = "none"',
            "features = { plugins = false, apps = false }",
            "[model_providers.local]",
            'name = "local"',
            f'base_url = "{url}/v1"',
            'wire_api = "responses"',
        ]
        write(home / ".codex/config.toml", "\n".join(settings))
        write(home / ".codex/rules/own.rules", 'prefix_rule(pattern=["rm"], decision="forbidden")')
        return {}

    def command(self, prompt: str, session: str | None) -> list[str]:
        # Nobody is there to approve the hooks of this throwaway home.
        resume = ["resume", session] if session else []
        return [str(BIN / "codex"), "exec", "--dangerously-bypass-hook-trust", *resume, prompt]

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command})

    def create(self, path: Path, line: str) -> Call:
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{line}\n*** End Patch\n"
        return Call("apply_patch", patch)

    def delegate(self, prompt: str) -> Script:
        def wait(conversation: str) -> Reply:
            child = re.findall(r"agent_id\W+([0-9a-f-]{36})", conversation)
            return Reply("Waiting.", [Call("wait_agent", {"targets": child}, "multi_agent_v1")])

        spawn = Call("spawn_agent", {"message": prompt}, "multi_agent_v1")
        return [Reply("Handing over.", [spawn]), wait]


class Gemini(Agent):
    name = "gemini"
    transcripts = ".gemini/tmp"

    def set_up(self, home: Path, project: Path, url: str) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(home / ".gemini/settings.json", json.dumps(settings))
        write(home / ".gemini/trustedFolders.json", json.dumps({str(project): "TRUST_FOLDER"}))
        rule = ['toolName = "run_shell_command"', 'commandPrefix = "rm"', 'decision = "deny"']
        write(home / ".gemini/policies/own.toml", "\n".join(["[[rule]]", *rule, "priority = 900"]))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none"}

    def command(self, prompt: str, session: str | None) -> list[str]:
        options = ["-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
        resume = ["--resume", session] if session else []
        return [str(BIN / "gemini"), "-p", prompt, *options, *resume]

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def create(self, path: Path, line: str) -> Call:
        return Call("write_file", {"file_path": path.name, "content": f"{line}\n"})

    def delegate(self, prompt: str) -> Script:
        task = {"agent_name": "generalist", "prompt": prompt}
        return [Reply("Handing over.", [Call("invoke_agent", task)])]

    def report(self, answer: str) -> Reply:
        return Reply(answer, [Call("complete_task", {"result": {"response": answer}})])
