"""Runs the real Claude Code for a guide, against a stand-in model that makes the guide's edit."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

from agents import Claude
from model import Model, Reply

_, _, prompt, *options = sys.argv
agent = Claude()
edit = agent.shell("sed -i s/8080/9090/ app.ini")
model = Model({prompt: [Reply("I will edit app.ini.", [edit]), Reply("The port is now 9090.")]})
# The guide has installed hooks in the real settings, so those of `set_up` go elsewhere.
environment = os.environ | agent.set_up(Path(mkdtemp()), Path.cwd(), model.url)
command = [*agent.command(prompt, None), *options]
sys.exit(subprocess.run(command, env=environment, check=False).returncode)
