string label
string[] negatives
string source      # of the negatives: "given", "cache", "llm" or "lexicon"
float32 min_score  # 0: the node's
