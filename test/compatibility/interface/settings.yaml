alpha:
  default: 0.5
  live: true
  range: 0 to 1
  type: float
autostart:
  default: true
  type: bool
cache_dir:
  default: ''
  type: str
cache_max_mb:
  default: 8000
  range: 1 to 1e+07
  type: int
calibration:
  default: ''
  type: str
confirm_frames:
  default: 3
  live: true
  range: 1 to 100
  type: int
crop_budget:
  default: 2
  range: 1 to 300
  type: int
depth_image_transport:
  choices: [raw, compressedDepth]
  default: raw
  type: str
depth_scale:
  default: 0.001
  range: 1e-06 to 1
  type: float
detections_classes:
  default: ''
  type: tuple
detections_fit:
  choices: [letterbox, top_left, stretch, crop]
  default: letterbox
  type: str
detections_height:
  default: 0
  range: 0 to 100000
  type: int
detections_width:
  default: 0
  range: 0 to 100000
  type: int
detector:
  default: yolo26n.pt
  type: str
detector_confidence:
  default: 0.25
  range: 0.001 to 1
  type: float
device:
  default: auto
  type: str
faint_boxes:
  default: 3
  range: 0 to 100
  type: int
fixed_threshold:
  default: null
  live: true
  range: -1 to 1
  type: float | None
guard:
  default: true
  live: true
  type: bool
image_transport:
  choices: [raw, compressed]
  default: raw
  type: str
llm_model:
  default: gpt-5.4-mini
  type: str
llm_timeout_s:
  default: 10.0
  range: 0.1 to 600
  type: float
llm_url:
  default: ''
  type: str
max_boxes:
  default: 32
  range: 1 to 300
  type: int
max_rate_hz:
  default: 0.0
  live: true
  range: 0 to 1000
  type: float
min_score:
  default: 0.9
  live: true
  range: 0 to 1
  type: float
model:
  default: auto
  type: str
model_dir:
  default: ''
  type: str
negative_count:
  default: 10
  range: 1 to 200
  type: int
negative_source:
  choices: [auto, llm, lexicon]
  default: auto
  type: str
negatives:
  default: ''
  live: true
  type: tuple
offline:
  default: false
  type: bool
persist_targets:
  default: false
  type: bool
rectified:
  default: false
  type: bool
rule:
  choices: [ft, mnp, anp, mnp_ft, anp_ft]
  default: anp_ft
  live: true
  type: str
runtime:
  choices: [auto, torch, openvino]
  default: auto
  type: str
sync_tolerance_s:
  default: 0.05
  range: 0 to 10
  type: float
target:
  default: ''
  live: true
  type: str
target_frame:
  default: ''
  type: str
targets_file:
  default: ''
  type: str
template:
  default: a photo of a {}
  type: str
threads:
  default: 0
  range: 0 to 1024
  type: int
track:
  default: true
  type: bool
use_detector_class:
  default: true
  live: true
  type: bool
watchdog_s:
  default: 120.0
  range: 0 to 86400
  type: float
whole_frame:
  default: null
  type: bool | None
---
image_rotation:
  choices: [auto, '0', '90', '180', '270']
  default: auto
  type: str
---
open_detector:
  default: auto
  type: str
---
gpu_crop_budget:
  default: 16
  range: 1 to 300
  type: int
half_precision:
  default: true
  type: bool
---
memory_file:
  default: ''
  type: str
memory_max_mb:
  default: 0
  range: 0 to 1e+06
  type: int
---
depth_image_transport:
  choices: [compressed, zstd]
image_transport:
  choices: [ffmpeg, foxglove, theora, zstd]
---
cameras:
  default: ''
  type: tuple
---
robot_radius_m:
  default: 0.35
  range: 0.01 to 5
  type: float
---
rooms_file:
  default: ''
  type: str
---
console_host:
  default: 127.0.0.1
  type: str
console_port:
  default: 0
  range: 0 to 65535
  type: int
---
console_drives:
  default: false
  type: bool
