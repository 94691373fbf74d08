# The verdict on one box for one label.

vision_msgs/BoundingBox2D bbox  # in pixels of the source image
string id                       # the track; empty without tracking
string detector_class           # the detector's own name for the box, if it has one
bool localized                  # false if the box is the whole frame

string label
bool accepted
string reason                   # "accepted"; "pending" while the box waits for its embedding;
                                # "skipped" if it gets none, since no target is likely to want it;
                                # or what rejected it: "rule", "guard", "attribute", "negative",
                                # "distance" (from the examples), "duplicate", "relation",
                                # "other_target", "not_nearest" and the like for a label's choice,
                                # "no_depth" if that choice lacks the depth that it needs,
                                # "other_room" or "no_position" for a label that names a room,
                                # "unchecked" for a label that cannot be checked (see rival), or
                                # "not_proposed" for a box that is no candidate for this label
float32 score                   # from 0 to 1; 0 without an embedding
float32 min_score               # what the score had to reach
float32 similarity              # the cosine between the crop and the label, or the examples
float32 similarity_threshold    # what the paper's rule, or the examples' distance, asks of it
string rival                    # the name, other than the label, that fits the crop best; or empty
