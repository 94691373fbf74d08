frame_id: camera
hold_s: 3.0
loop: true
source: '0'
