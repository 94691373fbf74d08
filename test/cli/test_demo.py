import subprocess


def test_the_demo_changes_the_real_nodes_target_and_draws(yolo_weights, tmp_path):
    command = ["zsoc", "demo", "--detector", yolo_weights, "--out", tmp_path]
    out = subprocess.check_output(command, text=True, timeout=600)
    on_bus, on_giraffe = out.split("set_target")[1:3]
    assert "bus.jpg: accepted bus" in on_bus
    assert "bus.jpg: nothing accepted" in on_giraffe
    assert "motorcycle_left.png: accepted headlight" in out
    assert (tmp_path / "bus-bus.jpg").read_bytes() != (tmp_path / "bus-giraffe.jpg").read_bytes()
