# Model-written labels, each with how it should be read. Semicolons divide them.
names:
  brands: >-
    pink lady apple; black and decker drill; red bull can; blue moon beer; green giant sweetcorn;
    old spice deodorant; head and shoulders shampoo; ben and jerry's ice cream; johnnie walker black
    label; black diamond headlamp; white claw can; golden grahams box; red stripe beer; blue buffalo
    dog food; green mountain coffee pod; big mac; little debbie cake; silver spoon sugar; yellow
    tail wine; red wing boot; black and mild cigar; seven up bottle; 7 up can; 3 musketeers bar;
    after eight mints; i can't believe it's not butter; best foods mayonnaise; best buy bag; under
    armour shirt; off white sneaker; north face jacket; top ramen packet; right guard deodorant;
    five alive juice; arm and hammer baking soda; tropicana golden grapefruit; god morgon red
    grapefruit juice; heinz brown sauce; coca cola zero; no name cereal; open nature granola; clean
    and clear face wash; wet ones wipes; blue diamond almonds; orange crush can; red baron pizza;
    black flag spray; little tikes car; gold bond powder; dr pepper can; wd-40 can; kellogg's corn
    flakes; pg tips box; tesco finest ham; honest tea bottle; nest thermostat; winnie the pooh toy;
    thomas the tank engine; bang and olufsen speaker; fruit of the loom t-shirt; lay's salt and
    vinegar crisps; m&m's packet; nike air max; raspberry pi 4; xbox one controller; iphone 15 pro;
    black & decker sander; red lobster menu; white castle burger; green day poster; blue ribbon ice
    cream; golden gate bridge; red cross flag; big ben; yellow pages; little gem lettuce; purple
    haze carrot; on running shoe; chicken of the sea tuna; 2 in 1 shampoo; 3 in one oil; two good
    yogurt; in n out burger; bed head shampoo; newman's own dressing; square d breaker; round up
    weed killer; iron man figure; silver surfer comic; pink panther toy
  breeds: >-
    russian blue; russian blue cat; british shorthair; golden retriever; great white shark; red
    panda; black bear; brown bear; blue jay; grey heron; red fox; black widow spider; white tailed
    deer; red-winged blackbird; yellow-bellied sapsucker; black and tan coonhound; kerry blue
    terrier; west highland white terrier; little blue heron; great grey owl; african grey parrot;
    red admiral butterfly; blue tit; green woodpecker; rhode island red; belgian blue cow; long
    haired dachshund; short haired pointer; black eyed susan; red delicious; red delicious apple;
    golden delicious apple; granny smith apple; pink lady; brown cap mushroom; white button
    mushroom; blue spruce; silver birch; red maple; bird of paradise; lily of the valley; forget me
    not; mother in law's tongue; jack in the pulpit; love in a mist; spotted hyena; striped bass;
    grey wolf; blue whale; right whale; least weasel; lesser panda; red tailed hawk; black capped
    chickadee; blue heeler; norwegian forest cat; maine coon; cavalier king charles spaniel; yellow
    fin tuna; red king crab; seven spot ladybird; three toed sloth; white faced capuchin
  dishes: >-
    black forest cake; black forest gateau; red velvet cake; fish and chips; macaroni and cheese;
    toad in the hole; pigs in blankets; beans on toast; spaghetti with meatballs; tuna in olive oil;
    chicken with rice; eggs over easy; sunny side up egg; corn on the cob; green tea; green tea ice
    cream; red wine; white wine bottle; white chocolate bar; black bean soup; brown rice; blue
    cheese dressing; orange chicken; orange juice carton; orange marmalade; white russian; black
    pudding; red bean bun; green curry; golden syrup; short ribs; open sandwich; full english
    breakfast; full fat milk; dry roasted peanuts; dry martini; upside down cake; no bake
    cheesecake; three bean salad; five spice powder; seven layer dip; thousand island dressing; half
    and half; chili con carne; coq au vin; pain au chocolat; bread and butter pudding; sweet and
    sour pork; peaches in syrup; sardines in tomato sauce; cafe au lait; pot pie; brown sugar; white
    bread; black coffee; top sirloin; bone in ham; plain flour; plain yogurt; long grain rice; steel
    cut oats; stone baked pizza; spotted dick; apple pie with custard; mussels in white wine
  signs: >-
    no parking sign; best before label; push to open button; do not enter sign; no entry sign; no
    smoking sign; wet floor sign; wet paint sign; keep off the grass sign; keep left sign; keep
    right sign; beware of the dog sign; men at work sign; baby on board sticker; out of order sign;
    open sign; closed sign; this side up label; handle with care sticker; do not disturb sign; made
    in china label; use by date; best before date; one way sign; no u turn sign; left turn arrow;
    right turn only sign; mind the gap sign; staff only sign; in case of fire sign; pull to open
    handle; press to exit button; push to talk button; emergency stop button; on off switch; for
    sale sign; under construction sign; no dogs on the beach sign; how to wash hands poster; where's
    wally book; you are here marker; first aid sign; children at play sign; stand behind the line
    sign; not in use sign; no entry; no parking; slippery when wet sign; two way traffic sign; sell
    by sticker; keep door closed sign; fire door keep shut sign; do not stack label; no step
    marking; break glass in emergency sign; way out sign; back in 5 minutes sign; road closed sign;
    car park full sign; keep dry label; top secret stamp; open here tab; call for help button
  tools: >-
    middle drawer; gap between shelves; red-handled screwdriver; red handled screwdriver; blue lid
    box; yellow handle pliers; wooden handled knife; glass door cabinet; glass top table; steel toe
    boot; long sleeve shirt; short sleeved shirt; round neck sweater; black-framed glasses;
    green-capped bottle; white-soled shoe; blue cap bottle; metal legged chair; long nose pliers;
    open end wrench; open-ended spanner; dry erase marker; wet and dry vacuum; wet wipes; dry
    shampoo; full length mirror; standing desk; standing lamp; paper shredder; paper towel holder;
    paper clip; glass cleaner; metal detector; wood glue; fabric softener; steel wool; plastic wrap;
    iron; ironing board; tape measure; walk in closet; built-in oven; plug in heater; clip on lamp;
    screw in bulb; all in one printer; over ear headphones; in ear monitor; under cabinet light;
    side by side fridge; top loading washer; bottom bracket; left hand glove; right angle drill;
    upper case letter; 3 ring binder; two way radio; 9 volt battery; 6 pack; four poster bed; 3d
    printer; 10 mm socket; second hand; first aid kit; third rail; center console; middle shelf;
    space between the seats; opening between pallets; outside tap; inside pocket; near field reader;
    non-stick pan; non slip mat; no frost fridge; no show socks; can opener; count down timer; go
    kart; pick axe; search light; usb a cable; type c charger; vitamin a tablets; cup of coffee;
    pair of scissors; stack of plates; set of keys; salt and pepper; nuts and bolts; chest of
    drawers; back of the chair; top of the fridge; light switch; orange peeler; square drive bit;
    round nose pliers; hole in one; jack in the box; ship in a bottle; drive through window; carry
    on bag; pull up bar; roll on deodorant; lean to; check in kiosk; step on bin; ride on mower;
    behind the ear hearing aid; point of sale terminal; front door; rear view mirror; kitchen knife;
    office chair; bathroom scale; floor lamp; wall clock; ceiling fan; garden hose
  cars: >-
    ford f-150; tesla model 3; bmw 3 series; fiat 500; mini cooper; land rover defender; rolls royce
    silver shadow; rolls royce silver ghost; honda gold wing; chrysler town and country; dodge ram
    1500; toyota land cruiser; jeep grand cherokee; vw golf; audi a4 avant; mercedes a class; smart
    for two; smart fortwo convertible; ford model a; nissan leaf; porsche 911 turbo; chevrolet
    silverado 1500 extended cab; ford transit long wheelbase; mercedes c63 black series; blue bird
    school bus; yellow cab; black hawk helicopter; open top bus; four wheel drive; 4x4 truck; two
    seater roadster; 18 wheeler; pick up truck; plug in hybrid; left hand drive car; citroen 2cv;
    hyundai i30; kia soul; volvo 240 wagon; pontiac trans am
phrases:
  attributes: >-
    red mug = 'mug', red; blue bottle = 'bottle', blue; black cat = 'cat', black; white dog = 'dog',
    white; green apple = 'apple', green; yellow jacket = 'jacket', yellow; red coat = 'coat', red;
    black box = 'box', black; wooden chair = 'chair', wooden; metal shelf = 'shelf', metal; glass
    table = 'table', glass; leather sofa = 'sofa', leather; open door = 'door', open; closed laptop
    = 'laptop', closed; empty bottle = 'bottle', empty; full bin = 'bin', full; broken window =
    'window', broken; dirty plate = 'plate', dirty; wet towel = 'towel', wet; ripe banana =
    'banana', ripe; folded shirt = 'shirt', folded; striped sock = 'sock', striped; small box =
    'box', small; large suitcase = 'suitcase', large; tall vase = 'vase', tall; square cushion =
    'cushion', square; dark blue backpack = 'backpack', blue; light green towel = 'towel', green;
    big red ball = 'ball', big, red; small white plastic cup = 'cup', small, white, plastic; black
    and white cat = 'cat', black, white; red and yellow umbrella = 'umbrella', red, yellow; blue
    storage bin = 'storage bin', blue; black office chair = 'office chair', black; yellow safety
    vest = 'safety vest', yellow; red coffee mug = 'coffee mug', red; blue water bottle = 'water
    bottle', blue; red fire extinguisher = 'fire extinguisher', red; orange traffic cone = 'traffic
    cone', orange; white desk lamp = 'desk lamp', white; black laptop bag = 'laptop bag', black;
    green recycling bin = 'recycling bin', green; red game controller = 'game controller', red; grey
    filing cabinet = 'filing cabinet', grey; pink phone case = 'phone case', pink; blue ikea bag =
    'ikea bag', blue; white nike sneaker = 'nike sneaker', white; black electric kettle = 'electric
    kettle', black; red travel mug = 'travel mug', red; blue dog bowl = 'dog bowl', blue; green bell
    pepper = 'bell pepper', green; yellow rubber duck = 'rubber duck', yellow; brown teddy bear =
    'teddy bear', brown; white kitchen cabinet = 'kitchen cabinet', white; wooden dining chair =
    'dining chair', wooden; empty pizza box = 'pizza box', empty; open dishwasher door = 'dishwasher
    door', open; broken wine glass = 'wine glass', broken; silver macbook = 'macbook', silver; black
    roomba = 'roomba', black; red toyota = 'toyota', red; old red truck = 'old truck', red; shiny
    black shoe = 'shiny shoe', black; fluffy white pillow = 'fluffy pillow', white; my blue jacket =
    'jacket', blue; the green door = 'door', green; mug that is red = 'mug', red; door which is open
    = 'door', open; storage bin that is blue = 'storage bin', blue; person sitting = 'person',
    sitting; standing person = 'person', standing; fallen chair = 'chair', fallen; red exit sign =
    'exit sign', red; green button = 'button', green; yellow warning label = 'warning label',
    yellow; blue pallet = 'pallet', blue; orange forklift = 'forklift', orange; white van = 'van',
    white; red cups = 'cups', red; black keys = 'keys', black; purple yoga mat = 'yoga mat', purple;
    red tool cart = 'tool cart', red; blue shipping container = 'shipping container', blue; white
    paper towel = 'paper towel', white; brown cardboard box = 'box', brown, cardboard; black tv
    remote = 'tv remote', black; red toy car = 'toy car', red; yellow hard hat = 'hard hat', yellow;
    white charging cable = 'charging cable', white; grey trash can = 'trash can', grey; blue t-shirt
    = 't-shirt', blue; red cordless drill = 'cordless drill', red; clean coffee cup = 'coffee cup',
    clean; unripe tomato = 'tomato', unripe; lit candle = 'candle', lit; green garden hose = 'garden
    hose', green; white milk jug = 'milk jug', white; red lego brick = 'lego brick', red; black
    gaming mouse = 'gaming mouse', black; pink hair dryer = 'hair dryer', pink
  relations: >-
    cup on the table = 'cup', on 'table'; cup on table = 'cup', on 'table'; book on a shelf =
    'book', on 'shelf'; bag under the chair = 'bag', under 'chair'; lamp next to the sofa = 'lamp',
    next to 'sofa'; chair near the window = 'chair', next to 'window'; bin beside the desk = 'bin',
    next to 'desk'; picture above the bed = 'picture', above 'bed'; box behind the door = 'box',
    behind 'door'; car in front of the house = 'car', in front of 'house'; apple in a bowl =
    'apple', in 'bowl'; plate in the sink = 'plate', in 'sink'; milk in the fridge = 'milk', in
    'fridge'; pen inside the drawer = 'pen', in 'drawer'; cat on top of the wardrobe = 'cat', on
    'wardrobe'; mouse to the right of the keyboard = 'mouse', right of 'keyboard'; fork left of the
    plate = 'fork', left of 'plate'; person wearing a helmet = 'person', with 'helmet'; worker
    wearing gloves = 'worker', with 'gloves'; woman holding an umbrella = 'woman', with 'umbrella';
    man carrying a box = 'man', with 'box'; man in a red shirt = 'man', with ('shirt', red); door
    with a sign = 'door', with 'sign'; box with a fragile sticker = 'box', with 'fragile sticker';
    screwdriver with a red handle = 'screwdriver', with ('handle', red); bottle with blue cap =
    'bottle', with ('cap', blue); person with a hat and a bag = 'person', with 'hat', with 'bag';
    red mug on the wooden table = 'mug', red, on ('table', wooden); roomba under the sofa =
    'roomba', under 'sofa'; airpods on the desk = 'airpods', on 'desk'; cup next to the macbook =
    'cup', next to 'macbook'; box on a pallet = 'box', on 'pallet'; dog lying on the bed = 'dog', on
    'bed'; person sitting at a desk = 'person', next to 'desk'; child riding a bicycle = 'child', on
    'bicycle'; keys on the kitchen counter = 'keys', on 'kitchen counter'; laptop on the office desk
    = 'laptop', on 'office desk'; towel on the rack = 'towel', on 'rack'; shoes by the door =
    'shoes', next to 'door'; chair under the exit sign = 'chair', under 'exit sign'; apple next to
    banana = 'apple', next to 'banana'; cup of coffee on the table = 'cup of coffee', on 'table';
    pink lady apple in a basket = 'pink lady apple', in 'basket'; bottle in the middle drawer =
    'bottle', in 'middle drawer'; remote on the coffee table = 'remote', on 'coffee table'; person
    in a car = 'person', in 'car'; tools in the toolbox = 'tools', in 'toolbox'; plant in a pot =
    'plant', in 'pot'; bird in a cage = 'bird', in 'cage'; bird in a tree = 'bird', in 'tree'; phone
    in a hand = 'phone', in 'hand'; screw on the table = 'screw', on 'table'; nearest chair =
    'chair', the nearest in view; closest door = 'door', the nearest in view; the farthest cone =
    'cone', the farthest in view; biggest box = 'box', the largest in view; smallest red cup =
    'cup', red, the smallest in view; leftmost bottle = 'bottle', the leftmost in view; cup on the
    left = 'cup', the leftmost in view; top shelf = 'shelf', the highest in view; bottom drawer =
    'drawer', the lowest in view; left door = 'door', the leftmost in view; tallest person =
    'person', the tallest in view; chair nearest to me = 'chair', the nearest in view; nearest fire
    extinguisher = 'fire extinguisher', the nearest in view; nearest red bull can = 'red bull can',
    the nearest in view; nearest no parking sign = 'no parking sign', the nearest in view; largest
    box on the pallet = 'box', on 'pallet', the largest in view; rightmost roomba = 'roomba', the
    rightmost in view; nearest charging station = 'charging station', the nearest in view
  negations: >-
    person without a helmet = 'person', without 'helmet'; worker not wearing a vest = 'worker',
    without 'vest'; man with no hat = 'man', without 'hat'; bottle without cap = 'bottle', without
    'cap'; box without a label = 'box', without 'label'; cup that is not red = 'cup', not red; door
    that is not open = 'door', not open; chair that isn't broken = 'chair', not broken; non-red
    apple = 'apple', not red; cup not on the table = 'cup', not on 'table'; bag that is not under a
    chair = 'bag', not under 'chair'; person wearing no gloves = 'person', without 'gloves'; person
    without a mask or gloves = 'person', without 'mask', without 'gloves'; pallet with no boxes =
    'pallet', without 'boxes'; shelf without books = 'shelf', without 'books'; person who is not
    sitting = 'person', not sitting; not empty bottle = 'bottle', not empty; person who isn't
    wearing glasses = 'person', without 'glasses'; table without a chair = 'table', without 'chair';
    car without a number plate = 'car', without 'number plate'
refused:
  places: >-
    cup in the kitchen; cup in kitchen; chair in the office; towel in the bathroom; lamp in the
    living room; book in the bedroom; bike in the garage; box in the warehouse; laptop in the
    meeting room; bin in the corridor; printer in the lobby; mug in the lab; ladder in the basement;
    suitcase in the attic; plant on the balcony; chair on the patio; car in the parking lot; bench
    in the park; dog in the garden; backpack on the floor; clock on the wall; lamp on the ceiling;
    dog in the snow; car on the road; boat in the water; ball on the grass; pallet in aisle 5; box
    in zone b; cup in room 101; printer on the second floor; trolley at the entrance; person at
    reception; cup from the kitchen; cup upstairs; shoes outside; chair downstairs; bin outdoors;
    chair in the corner; box at the back; table in the middle of the room; cup near the kitchen;
    chair outside the office; bottle in my room; keys at home; red cup in the kitchen; nearest chair
    in the lounge; cup on the table in the kitchen; roomba in the hallway; forklift in the loading
    bay; bed in the ward; tray in the canteen; cup that is in the kitchen; cup not in the kitchen;
    book in the library; apple in the supermarket; person in the building; coat in the house; ball
    in the yard; cart in the store; tools in the workshop; sofa in the den; cup over there; chair
    behind me; box to my left; desk in john's office; mug in the break room; bag at gate 12; car in
    london; box on level 2
  questions: >-
    how many chairs; how many people are there; how many cups are on the table; how much milk; where
    is my cup; where are the keys; where's the remote; what is on the table; what colour is the mug;
    what is this; which door is open; who is at the door; is the door open; is there a cup; are
    there any chairs; is anyone here; do you see a cup; can you find my keys; does the room have a
    window; when was the cup moved; why is the door open; any cups?; cup?; find the cup; find my
    phone; bring me a bottle; go to the kitchen; look for a mug; show me the chairs; get the red
    ball; pick up the box; fetch a towel; please find a chair; i need a screwdriver; tell me where
    the cup is; locate the fire extinguisher; search for keys; whose bag is this; did you see my
    wallet; check if the door is open
  counts: >-
    two chairs; three cups; 3 boxes; four red apples; 10 bottles; five people; two dogs; count the
    chairs; count chairs; number of chairs; the number of people; at least two cups; more than 3
    people; exactly four plates; fewer than five boxes; several bottles; many books; a few apples;
    both shoes; table with four chairs; person with two dogs; pallet with 6 boxes; two cups on the
    table; twelve eggs; 2 laptops; six wine glasses; twenty pallets; three office chairs; a dozen
    eggs; too many cups
  unchecked: >-
    not a dog; no helmet; no people; not a cup; person who is not smiling; any fruit except bananas;
    everything but the cup; anything other than a chair; cup but not a mug; tool that is not a
    hammer; neither cat nor dog; cup between two books; chair between the table and the wall; bottle
    between books; second chair from the left; third door from the right; chair nearest the door;
    nearest chair to the door; cup closest to the laptop; cup on the nearest table; cheapest wine;
    most expensive bottle; heaviest box; oldest book; dirtiest plate; newest laptop; second largest
    box; chair facing the window; desk opposite the door; cup far from the laptop; chair in the
    middle; cup that i used yesterday; box that is heavy; person who is running; box bigger than the
    chair; cup within 2 metres; the same cup as before; bag that belongs to anna; least ripe banana;
    bottle away from the edge; chairs around the table; longest cable; apples excluding green ones;
    bigger box; cup from yesterday
