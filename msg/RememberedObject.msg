# An object in the node's memory.

string id     # lasts across restarts, and is never given to another object
string label
float32 score  # from 0 to 1, over all the views of it
string name    # what a person called it, else the best everyday name
string room    # of rooms_file; empty outside all rooms

bool has_pose                   # false only for a maybe that could not be placed
geometry_msgs/PoseStamped pose  # the middle of what was seen of it, in target_frame
geometry_msgs/Vector3 size      # along that frame's axes

builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen
bool present                     # false if it was gone at the last clear look at its place
builtin_interfaces/Time gone_at  # of the first such look; zero while it is present

bool has_moved                  # an object that looks the same went missing before it turned up
geometry_msgs/Point moved_from  # where that one was

bool has_approach_pose                   # never for a maybe; else the reply's message says why not
geometry_msgs/PoseStamped approach_pose  # upright, at z = 0, facing the object

sensor_msgs/CompressedImage picture  # the best one of it, as JPEG
