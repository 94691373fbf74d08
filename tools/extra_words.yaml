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
   person seen from behind, person in the distance, human face, human hand, human arm, human legs,
   # Without these, a person's picture is best described by what they wear, hold or ride.
   person wearing a suit, person wearing a jacket, person wearing a coat, person wearing a raincoat,
   person wearing a t-shirt, person wearing a shirt, person wearing a sweater, person wearing a
   hoodie, person wearing a dress, person wearing a skirt, person wearing a uniform, person wearing
   a sports jersey, person wearing a wetsuit, person wearing a swimsuit, person wearing a ski suit,
   person wearing a safety vest, person wearing a lab coat, person wearing a apron, person wearing a
   hat, person wearing a cap, person wearing a helmet, person wearing a face mask, person wearing a
   scarf, person wearing a necktie, person wearing a backpack, person wearing jeans, person wearing
   shorts, person wearing glasses, person wearing gloves, person wearing dark clothes, person
   wearing overalls, person running, person jumping, person crouching, person bending over, person
   kneeling, person sleeping, person waiting, person talking, person smiling, person waving, person
   eating, person drinking, person cooking, person reading, person working, person cleaning, person
   shopping, person dancing, person swimming, person skiing, person surfing, person skating, person
   playing a game, person playing tennis, person playing baseball, person playing football, person
   throwing, person catching, person swinging a bat, person holding something, person carrying a
   bag, person carrying a box, person pulling luggage, person pushing a cart, person holding an
   umbrella, person using a phone, person using a computer, person riding a bike, person riding a
   motorbike, person riding an animal, person driving, person on a sofa, person on a bench, person
   at a table, person at a desk, person in bed, person in a wheelchair, person in a crowd, person in
   the street, person on a beach, person in the snow, person on a field, person in a kitchen, person
   in silhouette, person out of focus, person partly hidden, blurry man, blurry woman, man's head,
   woman's head, man's torso, woman's torso, man standing, woman standing, man sitting, woman
   sitting, man walking, woman walking, child playing, two people]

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
