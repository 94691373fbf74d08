<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Fast DDS profile for a process that publishes large images:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/large_images.xml

  From ROS 2 Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.

  The default shared-memory segment is smaller than one VGA frame, so most best-effort frames are
  overwritten before they are read. This adds one of 32 MiB. It names no network transport: those
  stay as ROS chooses them for the discovery range.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
