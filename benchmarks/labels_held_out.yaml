# Model-written labels like those of labels.yaml. Change no rule for the sake of one of these.
names:
  brands: >-
    blue bunny ice cream; white rabbit candy; red vines packet; black cat firecrackers; green works
    cleaner; golden circle juice; big league chew; little caesars box; five star notebook; one a day
    vitamins; simple green bottle; bath and body works candle; stanley fatmax tape; dewalt impact
    driver; top flight notebook; seventh generation detergent; first alert smoke alarm; bob the
    builder toy; cup a soup; silver cross pram
  other names: >-
    8 mm dowels; 12 volt fans; 3 inch casters; 30 amp fuses; 6203 bearings; four prong outlets; 16
    oz cups; 2 stroke engines; 24 well plates; three jaw chucks; clamp on meter; snap in grommet;
    slip on flange; push in fitting; stick on hook; drop in anchor; roll on glue; wipe on varnish;
    tilt in space wheelchair; peaches in juice; herring in vinegar; macaroni with cheese; leather
    punch; glass polish; concrete mixer; wood chipper; paper trimmer; yellow-handled pliers; green
    capped vial; rubber tipped tweezers; black headed gull; blue footed booby; red kidney beans;
    white pepper; open toe sandal; top entry valve; right hand glove; no diving sign; keep out of
    reach label; please close the gate sign; pull to release lever; watch your step sign; deck of
    cards; pipe wrench; pallet jack; end effector; first aid cabinet; over door hanger
phrases:
  attributes: >-
    green laptop sleeve = 'laptop sleeve', green; grey cat tree = 'cat tree', grey; white plant
    stand = 'plant stand', white; black printer tray = 'printer tray', black; red baby blanket =
    'baby blanket', red; blue horse trailer = 'horse trailer', blue; yellow laminated card =
    'laminated card', yellow; brown quilted jacket = 'quilted jacket', brown; white perforated panel
    = 'perforated panel', white; black seat cover = 'seat cover', black; orange extension cord =
    'extension cord', orange; dirty warning sign = 'warning sign', dirty; broken fire exit sign =
    'fire exit sign', broken; empty paint tin = 'paint tin', empty; open tool cabinet = 'tool
    cabinet', open; closed garage door = 'garage door', closed; wooden step stool = 'step stool',
    wooden; plastic watering can = 'watering can', plastic; metal trolley = 'trolley', metal; small
    green crate = 'crate', small, green; purple lunch box = 'lunch box', purple; wet umbrella =
    'umbrella', wet; folded blanket = 'blanket', folded; red door mat = 'door mat', red; white cable
    tie = 'cable tie', white; striped towel = 'towel', striped; pink soap dish = 'soap dish', pink;
    large cardboard tube = 'tube', large, cardboard; tray that is empty = 'tray', empty; blue
    surgical mask = 'surgical mask', blue
  relations, choices and negations: >-
    wrench on the trolley = 'wrench', on 'trolley'; vial in the centrifuge = 'vial', in
    'centrifuge'; sample in the autosampler = 'sample', in 'autosampler'; nurse in blue = 'nurse',
    with ('clothes', blue); child in a raincoat = 'child', with 'raincoat'; man in a beanie = 'man',
    with 'beanie'; tablet in a cradle = 'tablet', in 'cradle'; vase on the mantelpiece = 'vase', on
    'mantelpiece'; box on the top of the cabinet = 'box', on 'cabinet'; plug on desk = 'plug', on
    'desk'; clamp in drawer = 'clamp', in 'drawer'; flash drive on table = 'flash drive', on
    'table'; bike next to street sign = 'bike', next to 'street sign'; bin under the sink = 'bin',
    under 'sink'; ladder against the shelf = 'ladder', next to 'shelf'; mop behind the cart = 'mop',
    behind 'cart'; lamp at the right of the bed = 'lamp', right of 'bed'; spoon in the mug =
    'spoon', in 'mug'; towel on the radiator = 'towel', on 'radiator'; battery in the charger =
    'battery', in 'charger'; shirt in the hamper = 'shirt', in 'hamper'; drone on the landing pad =
    'drone', on 'landing pad'; cat in the basket = 'cat', in 'basket'; woman pushing a cart =
    'woman', with 'cart'; jar with a green lid = 'jar', with ('lid', green); bottle on left =
    'bottle', the leftmost in view; bin on the right hand side = 'bin', the rightmost in view; right
    button = 'button', the rightmost in view; lowest shelf = 'shelf', the lowest in view; closest
    empty chair = 'chair', empty, the nearest in view; biggest pumpkin = 'pumpkin', the largest in
    view; furthest pallet = 'pallet', the farthest in view; cyclist without a helmet = 'cyclist',
    without 'helmet'; visitor not wearing a badge = 'visitor', without 'badge'; jar with no lid =
    'jar', without 'lid'; towel that is not folded = 'towel', not folded; book not on the shelf =
    'book', not on 'shelf'; cook without gloves or a hat = 'cook', without 'gloves', without 'hat';
    crate on a dolly = 'crate', on 'dolly'; pillow on the armchair = 'pillow', on 'armchair'
refused:
  places: >-
    mop in the washroom; cart in the mailroom; box in the cleanroom; pallet in the staging area;
    chair in the atrium; tote in lane 7; trolley in the pharmacy; bench in the courtyard; kettle in
    the kitchenette; crate on the mezzanine; desk on the third floor; bag in the gym; bed in
    radiology; bin at the exit; ladder in the shed; coat in the foyer; forklift in dispatch; rug in
    the nursery; van in the car park; plant in the conservatory
  questions and orders: >-
    hand me the wrench; pass the salt; lift the crate; inspect the valve; move the chair; empty the
    bin; head to the elevator; carry this box; scan the barcode; where did i leave my glasses; have
    you seen my phone; i can't find my wallet; would you get a towel; pick up bottle; grab wrench;
    wait by the door; which box is mine; push the green button; stop at the desk; is the bin full
  counts and others: >-
    five pallets; 7 cones; forty bottles; two deer; three coffee mugs; several red crates; a handful
    of screws; at most one forklift; more than two trolleys; fourth locker; the third window on the
    right; last pallet; next door; worst tomato; lightest parcel; most damaged box; mug between the
    plates; bin opposite the lift; not a forklift; man who is waving
