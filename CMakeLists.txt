cmake_minimum_required(VERSION 3.16)
project(zsoc_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs vision_msgs)

# ./run builds through links, which install() would copy as links.
get_filename_component(manifest package.xml REALPATH)
get_filename_component(root "${manifest}" DIRECTORY)

# rosidl has already declared a Python package of this name, so the sources join it as plain files.
ament_get_python_install_dir(python_dir)
install(DIRECTORY "${root}/zsoc_ros" DESTINATION "${python_dir}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${root}/scripts/" DESTINATION lib/${PROJECT_NAME} USE_SOURCE_PERMISSIONS)
install(DIRECTORY "${root}/config" "${root}/launch" DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

# The scripts and the launch files look there for the environment that ./run made.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/source_dir.txt" "${root}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/source_dir.txt" DESTINATION share/${PROJECT_NAME})

# The rest of the tests need torch and the weights: ./run test.
if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Outside the sources, which would hide the installed package.
  ament_add_pytest_test(installed_package test/installation/test_ros_package.py
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    ENV PYTEST_ADDOPTS=--noconftest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
      ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_LOCALHOST_ONLY=1 ROS_DOMAIN_ID=101
    TIMEOUT 600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
