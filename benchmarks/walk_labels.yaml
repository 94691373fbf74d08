# Model-labelled from every 16th frame of each walk, before anything was tuned on them.
kitchen:
  absent: [
    banana, dog, bicycle, umbrella, teddy bear,
    fire extinguisher, hammer, traffic cone, guitar, ladder,
  ]
  wrong_attribute: [
    red mug, blue mug, black mug, metal chair, red chair,
    plastic chair, glass table, blue game controller, wooden container, broken chair,
  ]
  # Each with the bare noun, which names the same objects.
  true_attribute:
    wooden chair: chair
    brown chair: chair
    wooden table: table
    red game controller: game controller
    plastic container: container
    red cabinet: cabinet
lounge:
  absent: [
    cat, motorcycle, toilet, pizza, skateboard,
    wheelchair, drill, piano, shopping cart, helmet,
  ]
  wrong_attribute: [
    blue sofa, red sofa, striped sofa, yellow backpack, green backpack,
    glass table, white table, green chair, wooden sink, red door,
  ]
  true_attribute:
    beige sofa: sofa
    black chair: chair
    wooden table: table
    metal sink: sink
    green plant: plant
