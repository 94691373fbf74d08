import re
import subprocess

from support.console import Caller


def test_the_demo_changes_the_real_nodes_target_and_ends_with_the_console(yolo_weights, tmp_path):
    command = ["zsoc", "demo", "--detector", yolo_weights, "--out", tmp_path, "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            out = ""
            while "Open http" not in out and (line := process.stdout.readline()):
                out += line
            console = Caller(*re.search(r"Open (\S+)\?token=(\S+)", out).groups())
            cats = console("recall", label="cat")["objects"]
            changes = console("changes", since="1h")["changes"]
        finally:
            process.terminate()
    assert [it["room"] for it in cats if it["present"]] == ["garage"]
    assert ("moved", "living room") in [(it["kind"], it["from_room"]) for it in changes]
    on_bus, on_giraffe = out.split("set_target")[1:3]
    assert "bus.jpg: accepted bus" in on_bus
    assert "bus.jpg: nothing accepted" in on_giraffe
    assert "motorcycle_left.png: accepted headlight" in out
    assert (tmp_path / "bus-bus.jpg").read_bytes() != (tmp_path / "bus-giraffe.jpg").read_bytes()
