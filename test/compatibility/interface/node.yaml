actions:
  ~/find_object: zsoc_ros/action/FindObject
diagnostics: [boxes_outside, boxes_unpaired, frames_dropped, frames_lost, frames_processed, frames_received,
  frames_skipped, image_topic, input_rate_hz, latency_ms, output_rate_hz, targets]
publishes:
  /diagnostics: [diagnostic_msgs/msg/DiagnosticArray, reliable, volatile]
  ~/accepted: [vision_msgs/msg/Detection2DArray, reliable, volatile]
  ~/accepted_3d: [vision_msgs/msg/Detection3DArray, reliable, volatile]
  ~/debug_image: [sensor_msgs/msg/Image, reliable, volatile]
  ~/debug_image/compressed: [sensor_msgs/msg/CompressedImage, reliable, volatile]
  ~/decisions: [zsoc_ros/msg/DecisionArray, reliable, volatile]
  ~/markers: [visualization_msgs/msg/MarkerArray, reliable, volatile]
  ~/targets: [zsoc_ros/msg/TargetArray, reliable, transient_local]
  ~/transition_event: [lifecycle_msgs/msg/TransitionEvent, reliable, volatile]
services:
  ~/change_state: lifecycle_msgs/srv/ChangeState
  ~/clear_targets: std_srvs/srv/Trigger
  ~/get_available_states: lifecycle_msgs/srv/GetAvailableStates
  ~/get_available_transitions: lifecycle_msgs/srv/GetAvailableTransitions
  ~/get_state: lifecycle_msgs/srv/GetState
  ~/get_transition_graph: lifecycle_msgs/srv/GetAvailableTransitions
  ~/remove_target: zsoc_ros/srv/RemoveTarget
  ~/set_target: zsoc_ros/srv/SetTarget
  ~/teach_target: zsoc_ros/srv/TeachTarget
subscribes:
  /tf: tf2_msgs/msg/TFMessage
  /tf_static: tf2_msgs/msg/TFMessage
  camera_info: sensor_msgs/msg/CameraInfo
  depth: sensor_msgs/msg/Image
  detections: vision_msgs/msg/Detection2DArray
  image: sensor_msgs/msg/Image
---
subscribes:
  depth/camera_info: sensor_msgs/msg/CameraInfo
---
diagnostics: [memory_views, memory_views_unscanned]
publishes:
  ~/object_markers: [visualization_msgs/msg/MarkerArray, reliable, transient_local]
  ~/objects: [vision_msgs/msg/Detection3DArray, reliable, transient_local]
services:
  ~/forget: zsoc_ros/srv/Forget
  ~/recall: zsoc_ros/srv/Recall
subscribes:
  costmap: nav_msgs/msg/OccupancyGrid
---
diagnostics: [memory_objects_unembedded]
---
services:
  ~/changes: zsoc_ros/srv/Changes
  ~/correct: zsoc_ros/srv/Correct
---
services:
  ~/next_place: zsoc_ros/srv/NextPlace
