# Words that join the ImageNet-12k nouns, under the WordNet 3.0 synset that they are kinds of.

# ImageNet's own words for people include slurs and ethnic labels, which a robot must never
# publish as a rival or a negative. These stand in for all of them.
"00007846":  # person
  [man, woman, boy, girl, child, baby, toddler, teenager, old man, old woman, young man,
   young woman, adult, couple, crowd of people, group of people, family, pedestrian, passenger,
   shopper, tourist, spectator, student, businessman, businesswoman, office worker,
   construction worker, factory worker, warehouse worker, farmer, cook, chef, waiter, cashier,
   doctor, nurse, patient, police officer, firefighter, soldier, security guard, mechanic, cleaner,
   courier, driver, pilot, astronaut, sailor, teacher, scientist, photographer, musician, singer,
   dancer, clown, bride, athlete, runner, hiker, climber, swimmer, diver, cyclist, motorcyclist,
   horse rider, skier, snowboarder, surfer, skateboarder, skater, golfer, gymnast, referee,
   tennis player, baseball player, soccer player, basketball player, football player,
   hockey player, person standing, person sitting, person walking, person lying down,
   person seen from behind, person in the distance, human face, human hand, human arm, human legs]

# Everyday things that WordNet is too old for, or that ImageNet-12k leaves out.
"02992529": [smartphone, mobile phone]  # cellular telephone
"03082979": [tablet computer, computer]  # computer
"03278248": [game controller, wifi router, smart speaker, phone charger, power strip]  # electronic equipment
"02761392": [robot, robot arm, robot vacuum cleaner]  # automaton
"02686568": [quadcopter drone]  # aircraft
"04576211": [electric scooter, shopping trolley, pallet jack]  # wheeled vehicle
"06793231": [stop sign, road sign, exit sign, warning sign]  # sign
"02796623": [traffic cone, bollard]  # barrier
"02883344": [cardboard box, parcel, milk carton, juice carton]  # box
"02876657": [plastic bottle, glass bottle, spray bottle]  # bottle
"03094503": [food container, drink can, trash bin, paper cup]  # container
"00017222": [potted plant, houseplant]  # plant

# What a box holds when it holds no object. These only ever compete; they are never negatives.
background:
  [blank wall, brick wall, floor, tiled floor, wooden floor, carpet, ceiling, sky, cloud, grass,
   gravel, asphalt, road surface, sand, snow, water surface, foliage, shadow, reflection, glare,
   table top, empty room, empty street, corridor, black screen, white screen, grey background,
   solid color, darkness, static noise, random colored pixels, blur, blurry image,
   out of focus lights, pixelated image, abstract pattern, texture, text, logo, test pattern]
