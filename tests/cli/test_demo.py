import os
import re
import signal
import subprocess

import psutil

from rota.client import Client
from tests.support.commands import is_gone
from tests.support.stack import ROTA
from tests.support.waiting import eventually


def test_the_demo_shows_the_whole_loop_and_leaves_nothing(tmp_path):
    # A real server's settings must play no part in it.
    environment = os.environ | {"TMPDIR": str(tmp_path), "ROTA_DATABASE_URL": "not a database"}
    # As in a clone whose environment was never activated.
    environment["PATH"] = os.defpath
    printed = tmp_path / "printed"
    with printed.open("w") as file:
        demo = subprocess.Popen([ROTA, "demo"], env=environment, stdout=file, stderr=file)
    try:
        eventually(lambda: demo.poll() is not None or "Ctrl-C" in printed.read_text(), seconds=180)
        story = printed.read_text()
        assert "Goal: 3 of 3" in story
        with Client(re.search(r"(http://\S+)/console", story)[1]) as client:
            measured, posts = client.goals.list()
            assert (measured.metric.current, posts.status) == (281, "achieved")
            assert {task.status for task in client.tasks.list(goal_id=posts.id)} == {"done"}
        first_steps = re.search(r"try:\n(.*rota goals list)", story, re.DOTALL)[1]
        listed = subprocess.check_output(["sh", "-ec", first_steps], env=environment, text=True)
        assert "Draft three posts" in listed
        children = psutil.Process(demo.pid).children(recursive=True)

        demo.send_signal(signal.SIGTERM)

        assert demo.wait(60) == 0
    finally:
        demo.kill()
    eventually(lambda: all(is_gone(child.pid) for child in children))
    eventually(lambda: list(tmp_path.iterdir()) == [printed])
