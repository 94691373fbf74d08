# Every box of one frame against every target, accepted or not.

std_msgs/Header header  # the image's
uint32 revision         # of the targets that all these decisions were made under
Decision[] decisions
