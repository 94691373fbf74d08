# Everyday names, model-written. They rank the open detector's boxes before any label is known,
# and they are the names that an inventory uses.

# By the usual length of the longest side, in metres.
things:
  0.03: [coin, dice, marble, bottle cap, ring, button, earring, thimble, sd card, pill, nut, grape,
    cherry]
  0.045: [strawberry, golf ball, battery, eraser, screw, bolt, usb stick, toy brick, cork,
    ping pong ball, magnet, chess piece, candy, walnut, whistle, matchbox]
  0.06: [key, egg, plum, lime, lemon, peach, kiwi, garlic, mushroom, padlock, rubik's cube, cookie,
    lipstick, tennis ball, toy block, shot glass, charger, smart watch, car key, spool of thread,
    wristwatch, inhaler, billiard ball]
  0.08: [apple, orange, pear, tomato, onion, potato, baseball, tin can, tape measure, lighter, muffin,
    credit card, id badge, rubber duck, salt shaker, pill bottle, bar of soap, playing cards, webcam,
    sticky notes, light switch, power outlet, toy car, bracelet, glue stick, door knob, clothespin]
  0.1: [mug, cup, drinking glass, paper cup, computer mouse, sponge, roll of tape, wallet, avocado,
    bell pepper, donut, bagel, light bulb, yogurt cup, thermostat, smoke detector, toilet paper,
    candle, coaster, ashtray, softball, mango, beaker, ball of yarn, bread roll, hard drive]
  0.12: [soda can, jar, camera, alarm clock, hamburger, sandwich, marker, passport, measuring cup,
    deodorant, figurine, pencil holder, power bank, croissant, hole punch, clamp, valve, gauge,
    perfume bottle, gear, circuit board, caster wheel, slice of cake, piggy bank]
  0.15: [bowl, cell phone, pen, eyeglasses, sunglasses, game controller, calculator, stapler, spoon,
    saucer, door handle, syringe, flashlight, utility knife, face mask, broccoli, chocolate bar,
    baby bottle, safety goggles, soap dispenser, fire alarm, envelope, comb, funnel, razor, toy,
    barcode scanner, multimeter, computer cable, smart speaker, binoculars, cd, hot dog]
  0.19: [banana, carrot, cucumber, corn cob, pencil, fork, scissors, screwdriver, pliers, wrench,
    remote control, toothbrush, toothpaste, wine glass, plastic container, lunch box, food box,
    ketchup bottle, mustard bottle, shampoo bottle, spray can, headphones, power drill, glove, sock,
    paint can, paintbrush, hairbrush, teapot, cabbage, melon, router, walkie-talkie, chisel, pet bowl,
    security camera, flower pot, small box, carton, bag of chips, vr headset, eggplant, grapes]
  0.23: [bottle, water bottle, plate, book, notebook, knife, kettle, pitcher, milk carton, cake, cap,
    tissue box, telephone, soccer ball, basketball, volleyball, ball, hair dryer, thermos, whisk,
    spray bottle, detergent bottle, tablet computer, loaf of bread, saucepan, toy airplane, faucet,
    paper towel roll, first aid kit, lantern, trowel, clothes iron, diaper, angle grinder, lettuce]
  0.29: [shoe, slipper, sandal, hammer, wine bottle, cereal box, cooking pot, toaster, vase, clock,
    helmet, hard hat, hat, magazine, sheet of paper, binder, clipboard, ruler, spatula, ladle, pizza,
    pineapple, pumpkin, watermelon, colander, dumbbell, kettlebell, radio, speaker, projector, tongs,
    teddy bear, doll, stuffed toy, bucket, dustpan, bathroom scale, game console, trophy, globe,
    egg carton, exit sign, brick, power strip, frisbee, purse, wooden block, bird, shower head]
  0.36: [laptop, boot, blender, coffee maker, rice cooker, cutting board, tray, frying pan, basket,
    handbag, paper bag, plastic bag, newspaper, robot vacuum, watering can, microscope, drone, crate,
    mixer, calendar, sign, jerry can, board game, air vent, sewing machine, bouquet, oscilloscope,
    circular saw, vise, extension cord, rope, chain, football, air fryer]
  0.45: [keyboard, backpack, cardboard box, toolbox, printer, cushion, desk lamp, table lamp, cat,
    fire extinguisher, trash can, microwave, picture frame, briefcase, clothes hanger, hand saw,
    storage bin, desktop computer, fan, ceiling lamp, wall lamp, rolling pin, plunger, bag, parcel,
    hose, electrical panel, humidifier, bird cage, paper shredder, duck, chicken, rabbit]
  0.6: [monitor, pillow, potted plant, stool, nightstand, side table, ottoman, laundry basket, towel,
    suitcase, duffel bag, traffic cone, wet floor sign, exercise ball, sink, space heater, tire, safe,
    cooler, dog bed, doormat, shirt, violin, tennis racket, gas cylinder, spirit level, crowbar, axe,
    trash bag, sack, aquarium, mailbox, stop sign, chainsaw, urinal, 3d printer, safety vest, dog]
  0.8: [chair, toilet, oven, stove, dishwasher, washing machine, clothes dryer, painting, poster,
    mirror, jacket, trousers, sweater, umbrella, skateboard, baseball bat, barrel, fire hydrant,
    air conditioner, chandelier, bean bag, cane, generator, robot arm, traffic light, baby, robot]
  1.0: [armchair, office chair, tv, coffee table, radiator, cabinet, chest of drawers, guitar, coat,
    filing cabinet, vacuum cleaner, wheelchair, stroller, walker, shopping cart, trolley, high chair,
    water dispenser, photocopier, wheelie bin, scooter, lawn mower, barbecue grill, shoe rack, dress,
    ceiling fan, bollard, lectern, hand truck, sheep, flag]
  1.3: [table, desk, tv stand, shelf, broom, mop, shovel, rake, tripod, ironing board, crib, pallet,
    fireplace, whiteboard, notice board, bench, wheelbarrow, crutch, exercise bike, blanket, piano,
    drying rack, easel, cat tree, bush, parking meter, snowboard]
  1.7: [person, refrigerator, dining table, bookcase, floor lamp, ladder, bicycle, bathtub, barbell,
    coat rack, locker, workbench, treadmill, vending machine, pallet jack, rug, yoga mat, sideboard,
    server rack, mannequin, skis, christmas tree, iv pole]
  2.1: [sofa, bed, wardrobe, door, curtain, shower, motorcycle, hospital bed, storage rack, cow, tent,
    horse, pool table, surfboard, forklift]
  5.0: [car, van, truck, bus, boat, tractor, trailer, tree]

# Packaged goods, by their contents. Only an inventory uses these.
goods:
  0.09: [tuna can, sardine tin, canned meat, cat food can, spice jar, baby food jar, pudding cup,
    gelatin box, medicine box, butter pack, face cream jar, chewing gum pack, cigarette pack]
  0.12: [soup can, can of beans, canned tomatoes, beer can, coffee can, jam jar, honey jar, tea box,
    peanut butter jar, juice box, instant noodles cup, margarine tub, ice cream tub, hand sanitizer]
  0.2: [cracker box, cookie box, pasta box, sugar box, box of chocolates, bag of flour, bag of rice,
    bag of coffee, pasta sauce jar, mayonnaise jar, soy sauce bottle, dish soap bottle, lotion bottle]
  0.27: [chips can, juice carton, soda bottle, beer bottle, oil bottle, bleach bottle, shoe box]
  0.35: [pizza box, laundry powder box, bag of pet food]

# Those of the things that most homes or offices have in plain view. An inventory prefers them.
common: [key, charger, apple, orange, banana, lemon, tomato, onion, potato, egg, light switch,
  power outlet, mug, cup, drinking glass, computer mouse, sponge, wallet, toilet paper, candle,
  soda can, jar, marker, bowl, cell phone, pen, pencil, eyeglasses, spoon, fork, knife, scissors,
  screwdriver, door handle, soap dispenser, computer cable, toy, remote control, toothbrush,
  plastic container, shampoo bottle, headphones, sock, bottle, water bottle, spray bottle, plate,
  book, notebook, kettle, tissue box, faucet, paper towel roll, shoe, cooking pot, frying pan,
  toaster, vase, clock, sheet of paper, magazine, speaker, power strip, laptop, coffee maker,
  cutting board, basket, handbag, plastic bag, keyboard, backpack, cardboard box, printer, cushion,
  desk lamp, table lamp, trash can, microwave, picture frame, ceiling lamp, bag, monitor, pillow,
  potted plant, stool, nightstand, side table, towel, sink, shirt, chair, toilet, oven, stove,
  washing machine, painting, mirror, jacket, armchair, office chair, tv, coffee table, radiator,
  cabinet, chest of drawers, table, desk, shelf, blanket, person, refrigerator, dining table,
  bookcase, floor lamp, rug, sofa, bed, wardrobe, door, curtain]

# A box that shows one of these holds no object of its own.
surroundings: [wall, floor, ceiling, wooden floor, tiled floor, carpet, tiled wall, brick wall, window,
  window blinds, corner of a room, doorway, corridor, room, kitchen, stairs, pillar, railing, baseboard,
  countertop, table top, table leg, chair leg, armrest, backrest, drawer, cabinet door, headboard,
  shadow, reflection, hand, arm, leg, face, sky, road, grass]
