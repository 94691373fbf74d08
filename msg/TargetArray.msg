uint32 revision  # grows with every change
Target[] targets
