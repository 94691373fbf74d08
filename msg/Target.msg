string label
string[] negatives
string source         # of the negatives: "given", "cache", "llm" or "lexicon"; or "examples"
float32 min_score     # 0: the node's
uint32 example_count  # 0 unless the target was taught by example
float32 distance      # how far an image may be from the examples
