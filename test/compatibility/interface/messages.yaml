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
  string name
  string room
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
  string room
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
---
msg/Change: |
  string APPEARED="appeared"
  string GONE="gone"
  string MOVED="moved"
  string kind
  builtin_interfaces/Time at
  RememberedObject object
  sensor_msgs/CompressedImage before
  sensor_msgs/CompressedImage after
srv/Changes: |
  builtin_interfaces/Time since
  builtin_interfaces/Time until
  string room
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
  bool complete
  Change[] changes
  RememberedObject[] not_seen_again
srv/Correct: |
  string IS="is"
  string IS_NOT="is_not"
  string SAME_AS="same_as"
  string UNDO="undo"
  string id
  string kind
  string value
  ---
  uint16 CORRECTED=0
  uint16 BAD_REQUEST=1
  uint16 NOT_ACTIVE=2
  uint16 BUSY=3
  uint16 FAILED=4
  bool success
  uint16 error_code
  string message
---
action/GoToObject: |
  string label
  string id
  string[] negatives
  float32 min_score
  float32 standoff_m 1.0
  float32 timeout_s 600.0
  float32 max_distance_m 150.0
  ---
  uint16 FOUND=0
  uint16 NOT_FOUND=10000
  uint16 TIMEOUT=10001
  uint16 TOO_FAR=10002
  uint16 CANCELLED=10003
  uint16 PREEMPTED=10004
  uint16 BAD_GOAL=10005
  uint16 NO_PERCEPTION=10006
  uint16 NO_NAVIGATION=10007
  uint16 SHUT_DOWN=10008
  uint16 error_code
  string error_msg
  RememberedObject object
  string[] checked
  float32 distance_m
  ---
  geometry_msgs/PoseStamped destination
  string reason
  string object_id
  float32 distance_m
srv/NextPlace: |
  uint8 START=0
  uint8 DRIVING=1
  uint8 ARRIVED=2
  uint8 FAILED=3
  string search_id
  uint8 event
  string label
  string id
  string[] negatives
  float32 min_score
  float32 standoff_m 1.0
  ---
  uint8 GO=0
  uint8 CARRY_ON=1
  uint8 FOUND=2
  uint8 EXHAUSTED=3
  bool success
  uint16 error_code
  string message
  uint8 advice
  geometry_msgs/PoseStamped destination
  float32 path_m
  string object_id
  RememberedObject best
  string[] checked
