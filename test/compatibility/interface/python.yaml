Finder:
  __init__:
    requires: ''
    takes: [1 settings=None]
  clear_targets:
    requires: ''
    takes: []
  find:
    requires: rgb
    takes: [1 rgb]
  remove_target:
    requires: label
    takes: [1 label]
  set_target:
    requires: label
    takes: [1 label, 2 negatives=None, keyword add=False, keyword min_score=None]
  settings: object
  stream:
    requires: ''
    takes: []
  targets: object
  teach_target:
    requires: label pictures
    takes: [1 label, 2 pictures, keyword distance=None, keyword add=False, keyword min_score=None]
Result:
  accepted: list
  height: int
  objects: tuple
  revision: int
  stamp_ns: int
  width: int
a box:
  x0: float
  x1: float
  y0: float
  y1: float
a decision:
  accepted: bool
  label: str
  min_score: float
  reason: str
  rival: str
  score: float
  similarity: float
  similarity_threshold: float
a stream:
  update:
    requires: rgb stamp_ns
    takes: [1 rgb, 2 stamp_ns]
a target:
  label: str
  min_score: float
  negatives: tuple
  source: str
a taught target:
  distance: float
  label: str
  min_score: float
an object:
  box: tuple
  decisions: tuple
  detector_class: str
  id: str
  label: str
  localized: bool
  score: float
zsoc_ros: [Finder, Result, Settings, ZsocError]
---
Finder:
  find:
    takes: [keyword depth=None, keyword camera=None, keyword pose=None]
a stream:
  update:
    takes: [keyword depth=None, keyword camera=None, keyword pose=None]
an object:
  position: tuple
  size: tuple
---
Finder:
  recall:
    requires: label
    takes: [1 label, 2 negatives=None, keyword min_score=None, keyword order='surest', keyword point=None,
      keyword radius_m=None, keyword standoff_m=1.0]
a remembered object:
  approach: tuple
  first_seen_ns: int
  id: str
  label: str
  last_seen_ns: int
  picture: object
  position: tuple
  present: bool
  score: float
  size: tuple
an approach pose:
  x: float
  y: float
  yaw: float
---
a recall's list:
  complete: bool
  maybe: list
a remembered object:
  gone_at_ns: object
  moved_from: object
---
Finder:
  inventory:
    requires: ''
    takes: []
---
Finder:
  changes:
    requires: since_ns
    takes: [1 since_ns, 2 until_ns=None, keyword room='']
  correct:
    requires: id kind
    takes: [1 id, 2 kind, 3 value='']
  inventory:
    takes: [keyword room='']
  recall:
    takes: [keyword room='']
a change:
  after: object
  at_ns: int
  before: object
  kind: str
  object: object
a list of changes:
  complete: bool
  not_seen_again: list
a remembered object:
  name: str
  room: str
---
an object:
  remembered_id: str
