# Something that became of a remembered object.

string APPEARED="appeared"
string GONE="gone"
string MOVED="moved"

string kind
builtin_interfaces/Time at  # of the look that showed it
RememberedObject object     # one that moved is at its new place, and moved_from is the old one

# JPEG. Its data is empty where the memory has no such picture.
sensor_msgs/CompressedImage before
sensor_msgs/CompressedImage after
