/**:
  ros__parameters:
    target: coffee mug
    negatives: [wine glass, bowl]
    min_score: 0.95
    guard: false
    fixed_threshold: auto
    image_transport: compressed
    max_boxes: 6
    use_sim_time: true
