config: [cpu.yaml, realsense.yaml, zsoc.rviz, zsoc.yaml]
launch:
  all of them: [name, namespace, params_file, python_executable, use_sim_time]
  evaluate.launch.py: []
  player.launch.py: [hold_s, image, loop, rviz, source]
  zsoc.launch.py: [camera_info, depth, detections, image]
scripts: [evaluation_node, find_object, player_node, zsoc, zsoc_node]
---
launch:
  zsoc.launch.py: [costmap]
scripts: [go_to_object]
---
launch:
  cameras.launch.py: []
---
scripts: [search_node]
