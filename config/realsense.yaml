# For realsense2_camera, started with align_depth.enable:=true. Topics are launch arguments:
#
#   ros2 launch zsoc_ros zsoc.launch.py params_file:=config/realsense.yaml \
#     image:=/camera/camera/color/image_raw \
#     depth:=/camera/camera/aligned_depth_to_color/image_raw \
#     camera_info:=/camera/camera/color/camera_info
/**:
  ros__parameters:
    # The driver's own base frame, which is there without a robot. With Nav2, use map.
    target_frame: camera_link
    # The driver publishes 16UC1 in millimetres.
    depth_scale: 0.001
    # Half a frame at 15 Hz, and a little more.
    sync_tolerance_s: 0.04
    # Masks keep the background out of an object's depth.
    # detector: yolo26n-seg.pt
