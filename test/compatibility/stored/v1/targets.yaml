format_version: 1
targets:
  - fire extinguisher
  - label: coffee mug
    negatives: [wine glass, bowl]
    min_score: 0.95
  - label: part
    examples: [part.png]
    distance: 0.5
