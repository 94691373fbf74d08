# The verdict on one box for one label.

vision_msgs/BoundingBox2D bbox  # in pixels of the source image
string id                       # the track; empty without tracking
string detector_class           # the detector's own name for the box, if it has one
bool localized                  # false if the box is the whole frame

string label
bool accepted
string reason                   # "accepted", or the stage that rejected the box
float32 score                   # from 0 to 1
float32 min_score               # what the score had to reach
float32 similarity              # the cosine between the crop and the label
float32 similarity_threshold    # what the paper's rule asks of the similarity
string rival                    # the name, other than the label, that fits the crop best
