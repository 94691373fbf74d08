action/FindObject: |
  string label
  string[] negatives
  float32 min_score
  float32 timeout_s 30.0
  float32 standoff_m 1.0
  ---
  uint16 FOUND=0
  uint16 NOT_FOUND=1
  uint16 NO_IMAGES=2
  uint16 CANCELLED=3
  uint16 BAD_LABEL=4
  uint16 PREEMPTED=5
  uint16 NOT_ACTIVE=6
  uint16 BUSY=7
  uint16 error_code
  string error_msg
  vision_msgs/Detection2D detection
  bool has_pose
  geometry_msgs/PoseStamped pose
  bool has_approach_pose
  geometry_msgs/PoseStamped approach_pose
  ---
  float32 best_score
  uint32 frame_count
msg/Decision: |
  vision_msgs/BoundingBox2D bbox
  string id
  string detector_class
  bool localized
  string label
  bool accepted
  string reason
  float32 score
  float32 min_score
  float32 similarity
  float32 similarity_threshold
  string rival
msg/DecisionArray: |
  std_msgs/Header header
  uint32 revision
  Decision[] decisions
msg/Progress: |
  string stage
  uint64 done
  uint64 total
msg/Target: |
  string label
  string[] negatives
  string source
  float32 min_score
  uint32 example_count
  float32 distance
msg/TargetArray: |
  uint32 revision
  Target[] targets
srv/RemoveTarget: |
  string label
  ---
  bool success
  string message
  uint32 revision
srv/SetTarget: |
  string label
  string[] negatives
  bool add
  float32 min_score
  ---
  bool success
  string message
  string[] negatives
  string source
  uint32 revision
srv/TeachTarget: |
  string label
  sensor_msgs/Image[] images
  sensor_msgs/CompressedImage[] compressed_images
  string track_id
  float32 distance
  bool add
  float32 min_score
  ---
  bool success
  string message
  float32 distance
  uint32 revision
---
msg/RememberedObject: |
  string id
  string label
  float32 score
  bool has_pose
  geometry_msgs/PoseStamped pose
  geometry_msgs/Vector3 size
  builtin_interfaces/Time first_seen
  builtin_interfaces/Time last_seen
  bool present
  builtin_interfaces/Time gone_at
  bool has_moved
  geometry_msgs/Point moved_from
  bool has_approach_pose
  geometry_msgs/PoseStamped approach_pose
  sensor_msgs/CompressedImage picture
srv/Forget: |
  string[] ids
  bool everything
  ---
  bool success
  string message
srv/Recall: |
  string label
  string[] negatives
  float32 min_score
  string order "surest"
  geometry_msgs/Point point
  float32 radius_m
  float32 standoff_m 1.0
  string id
  uint32 limit
  bool with_pictures true
  ---
  uint16 ANSWERED=0
  uint16 BAD_REQUEST=1
  uint16 NOT_ACTIVE=2
  uint16 BUSY=3
  uint16 FAILED=4
  bool success
  uint16 error_code
  string message
  string reading
  bool complete
  RememberedObject[] objects
  RememberedObject[] maybe
