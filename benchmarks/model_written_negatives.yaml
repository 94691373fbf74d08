# Look-alikes for the labels of the class sets and the robot views, model-written by a large model.
# It saw all the labels of each set, but no picture and no score, and wrote each list once.
abyssinian: somali cat, singapura cat, chausie, ocicat, bengal cat, burmese cat, oriental shorthair, ginger tabby, caracal, cougar
bengal: ocicat, egyptian mau, savannah cat, toyger, tabby cat, ocelot, leopard cat, serval, abyssinian cat, american shorthair
birman: ragdoll, siamese cat, balinese cat, himalayan cat, snowshoe cat, tonkinese cat, ragamuffin cat, persian cat, neva masquerade, turkish van
bombay: burmese cat, havana brown, russian blue, korat, chartreux, british shorthair, oriental shorthair, black panther, tuxedo cat, chantilly cat
british shorthair: chartreux, russian blue, scottish fold, exotic shorthair, american shorthair, korat, selkirk rex, burmese cat, persian cat, manx cat
egyptian mau: bengal cat, ocicat, savannah cat, silver tabby, american shorthair, serval, snow leopard, abyssinian cat, australian mist, ocelot
maine coon: norwegian forest cat, siberian cat, ragamuffin cat, ragdoll, turkish angora, persian cat, american bobtail, somali cat, lynx, bobcat
persian: exotic shorthair, ragdoll, turkish angora, british longhair, siberian cat, maine coon, birman, selkirk rex, scottish fold, pekingese
ragdoll: birman, ragamuffin cat, himalayan cat, balinese cat, siamese cat, snowshoe cat, siberian cat, maine coon, persian cat, turkish van
russian blue: korat, chartreux, british shorthair, nebelung, burmese cat, oriental shorthair, bombay cat, tonkinese cat, havana brown, grey tabby
siamese: tonkinese cat, balinese cat, birman, ragdoll, snowshoe cat, himalayan cat, burmese cat, oriental shorthair, peterbald, devon rex
sphynx: peterbald, donskoy, devon rex, cornish rex, lykoi, oriental shorthair, chinese crested dog, mexican hairless dog, siamese cat, naked mole rat
american bulldog: pit bull terrier, boxer, dogo argentino, english bulldog, staffordshire bull terrier, bullmastiff, cane corso, presa canario, bull terrier, french bulldog
american pit bull terrier: staffordshire bull terrier, american bulldog, dogo argentino, boxer, bull terrier, cane corso, bullmastiff, presa canario, vizsla, labrador retriever
basset hound: beagle, bloodhound, dachshund, coonhound, foxhound, harrier, clumber spaniel, bracco italiano, cocker spaniel, corgi
beagle: foxhound, harrier, basset hound, walker hound, jack russell terrier, pointer, dachshund, brittany spaniel, bloodhound, cavalier king charles spaniel
boxer: bullmastiff, american bulldog, pit bull terrier, english bulldog, great dane, boston terrier, cane corso, dogue de bordeaux, rhodesian ridgeback, pug
chihuahua: miniature pinscher, toy fox terrier, papillon, pomeranian, russian toy, rat terrier, italian greyhound, yorkshire terrier, boston terrier, fennec fox
english cocker spaniel: springer spaniel, cavalier king charles spaniel, field spaniel, sussex spaniel, irish setter, english setter, brittany spaniel, golden retriever, cockapoo, long-haired dachshund
english setter: irish setter, gordon setter, springer spaniel, brittany spaniel, pointer, cocker spaniel, dalmatian, munsterlander, golden retriever, clumber spaniel
german shorthaired: english pointer, german wirehaired pointer, weimaraner, vizsla, bluetick coonhound, dalmatian, springer spaniel, chocolate labrador, english setter, catahoula
great pyrenees: kuvasz, maremma sheepdog, samoyed, golden retriever, akbash, white shepherd, saint bernard, newfoundland dog, leonberger, polar bear
havanese: maltese, shih tzu, bichon frise, coton de tulear, lhasa apso, tibetan terrier, bolognese dog, toy poodle, wheaten terrier, yorkshire terrier
japanese chin: pekingese, shih tzu, papillon, king charles spaniel, tibetan spaniel, lhasa apso, long-haired chihuahua, pomeranian, havanese, pug
keeshond: norwegian elkhound, pomeranian, eurasier, finnish lapphund, alaskan malamute, chow chow, samoyed, siberian husky, leonberger, wolf
leonberger: newfoundland dog, saint bernard, caucasian shepherd, tibetan mastiff, estrela mountain dog, bernese mountain dog, german shepherd, golden retriever, great pyrenees, chow chow
miniature pinscher: doberman, manchester terrier, german pinscher, chihuahua, dachshund, russian toy, italian greyhound, rat terrier, rottweiler, kelpie
newfoundland: leonberger, saint bernard, bernese mountain dog, tibetan mastiff, flat-coated retriever, great pyrenees, black labrador, black russian terrier, chow chow, black bear
pomeranian: german spitz, keeshond, american eskimo dog, japanese spitz, papillon, long-haired chihuahua, pekingese, chow chow, samoyed, shiba inu
pug: french bulldog, boston terrier, english bulldog, pekingese, brussels griffon, boxer, bullmastiff, shar pei, shih tzu, japanese chin
saint bernard: bernese mountain dog, leonberger, newfoundland dog, great pyrenees, english mastiff, landseer, swiss mountain dog, caucasian shepherd, boxer, basset hound
samoyed: american eskimo dog, japanese spitz, great pyrenees, white shepherd, siberian husky, alaskan malamute, keeshond, pomeranian, chow chow, arctic fox
scottish terrier: cairn terrier, west highland white terrier, miniature schnauzer, skye terrier, sealyham terrier, cesky terrier, kerry blue terrier, affenpinscher, norwich terrier, yorkshire terrier
shiba inu: akita, jindo, finnish spitz, basenji, corgi, dingo, red fox, siberian husky, pomeranian, chow chow
staffordshire bull terrier: pit bull terrier, american bulldog, bull terrier, boxer, french bulldog, english bulldog, cane corso, boston terrier, bullmastiff, labrador retriever
wheaten terrier: goldendoodle, labradoodle, tibetan terrier, irish terrier, kerry blue terrier, airedale, lakeland terrier, havanese, cockapoo, briard
yorkshire terrier: silky terrier, australian terrier, norwich terrier, cairn terrier, maltese, shih tzu, havanese, miniature schnauzer, brussels griffon, chihuahua
apple pie: peach cobbler, bread pudding, pecan pie, quiche, pot pie, strudel, baklava, cherry pie, pear tart, coffee cake
baby back ribs: pork chop, brisket, steak, prime rib, rack of lamb, barbecue chicken, chicken wings, pulled pork, meatloaf, pork belly
baklava: apple strudel, spanakopita, kunafa, mille-feuille, borek, pecan pie, apple pie, flapjack, sausage roll, cannoli
beef carpaccio: beef tartare, prosciutto, bresaola, sashimi, roast beef, smoked salmon, beet salad, salami, tuna tataki, caprese salad
beef tartare: tuna tartare, beef carpaccio, salmon tartare, hamburger patty, poke, ceviche, beet salad, meatloaf, pate, filet mignon
beet salad: greek salad, caprese salad, spinach salad, red cabbage slaw, tuna tartare, beef carpaccio, fruit salad, roasted vegetables, borscht, caesar salad
beignets: donuts, funnel cake, churros, sopapillas, french toast, cream puffs, scones, cannoli, ravioli, turkish delight
bibimbap: fried rice, poke bowl, ramen, japchae, burrito bowl, donburi, pad thai, cobb salad, paella, hot pot
bread pudding: french toast, apple crumble, peach cobbler, sticky toffee pudding, apple pie, stuffing, creme brulee, cinnamon roll, lasagna, tiramisu
breakfast burrito: quesadilla, enchiladas, chicken wrap, omelette, tacos, shawarma, crepe, spring rolls, huevos rancheros, calzone
bruschetta: garlic bread, caprese salad, avocado toast, pizza, tostada, salsa, open sandwich, tuna tartare, ceviche, nachos
caesar salad: greek salad, cobb salad, garden salad, wedge salad, coleslaw, waldorf salad, nicoise salad, spinach salad, beet salad, pasta salad
cannoli: eclair, cream horn, spring rolls, churros, cream puffs, crepe, brandy snaps, baklava, beignets, taquitos
caprese salad: greek salad, bruschetta, margherita pizza, beet salad, watermelon salad, carpaccio, antipasto, cheese plate, caesar salad, ratatouille
carrot cake: red velvet cake, spice cake, coffee cake, banana bread, hummingbird cake, cheesecake, chocolate cake, tiramisu, fruitcake, bread pudding
ceviche: tuna tartare, shrimp cocktail, poke, pico de gallo, sashimi, guacamole, seafood salad, coleslaw, scallops, bruschetta
cheese plate: charcuterie, antipasto, fruit platter, mezze, foie gras, bread basket, caprese salad, sashimi, bruschetta, cheesecake
cheesecake: key lime pie, panna cotta, custard tart, tiramisu, flan, strawberry shortcake, mousse cake, carrot cake, quiche, brie
chicken curry: beef stew, dal, goulash, chili, gumbo, paneer masala, tagine, laksa, lobster bisque, sweet and sour pork
chicken quesadilla: burrito, tacos, grilled cheese sandwich, nachos, enchiladas, pizza, crepe, panini, omelette, paratha
chicken wings: spare ribs, chicken nuggets, fried calamari, fried shrimp, buffalo cauliflower, frog legs, mozzarella sticks, onion rings, peking duck, satay
chocolate cake: brownie, chocolate mousse, red velvet cake, tiramisu, chocolate tart, cheesecake, sticky toffee pudding, carrot cake, fudge, cupcakes
chocolate mousse: chocolate cake, chocolate ice cream, tiramisu, panna cotta, brownie, hot chocolate, trifle, creme brulee, souffle, frozen yogurt
churros: french fries, breadsticks, donuts, beignets, spring rolls, mozzarella sticks, cannoli, eclair, pretzel, taquitos
clam chowder: potato soup, lobster bisque, corn chowder, mushroom soup, porridge, congee, risotto, grits, miso soup, french onion soup
club sandwich: grilled cheese sandwich, hamburger, panini, reuben sandwich, submarine sandwich, pulled pork sandwich, lobster roll, croque monsieur, chicken wrap, french toast
crab cakes: falafel, croquettes, scallops, hash browns, arancini, chicken nuggets, corn fritters, hamburger patty, tuna tartare, eggs benedict
creme brulee: flan, panna cotta, rice pudding, custard tart, souffle, french onion soup, bread pudding, cheesecake, chocolate mousse, potato gratin
croque madame: eggs benedict, grilled cheese sandwich, french toast, welsh rarebit, huevos rancheros, omelette, club sandwich, lasagna, galette, garlic bread
cup cakes: muffins, macarons, donuts, cake pops, red velvet cake, ice cream, cream puffs, brownies, meringues, frozen yogurt
deviled eggs: eggs benedict, scotch eggs, egg salad, poached eggs, stuffed mushrooms, canapes, oysters, potato skins, scallops, sushi
donuts: bagels, beignets, onion rings, cinnamon rolls, churros, cupcakes, macarons, cream puffs, pretzels, cookies
dumplings: ravioli, steamed buns, gnocchi, empanadas, samosa, mochi, tortellini, spring rolls, takoyaki, scallops
edamame: green beans, snap peas, snow peas, fava beans, okra, padron peppers, asparagus, seaweed salad, pickles, brussels sprouts
eggs benedict: croque madame, huevos rancheros, omelette, biscuits and gravy, deviled eggs, crab cakes, avocado toast, egg muffin, pancakes, fried eggs
escargots: mussels, oysters, baked clams, stuffed mushrooms, takoyaki, scallops, olives, meatballs, gnocchi, french onion soup
falafel: meatballs, hush puppies, arancini, croquettes, crab cakes, kibbeh, takoyaki, pakora, chicken nuggets, hummus
filet mignon: pork chop, prime rib, lamb chop, duck breast, hamburger patty, short ribs, meatloaf, foie gras, tuna steak, beef tartare
fish and chips: chicken tenders, fried calamari, schnitzel, tempura, french fries, fried chicken, onion rings, poutine, crab cakes, grilled salmon
foie gras: scallops, pork belly, duck breast, filet mignon, cheese plate, tofu, meatloaf, french toast, beef tartare, cheesecake
french fries: poutine, onion rings, churros, mozzarella sticks, potato chips, fish and chips, breadsticks, fried calamari, hash browns, nachos
french onion soup: creme brulee, lasagna, macaroni and cheese, potato gratin, pot pie, beef stew, hot and sour soup, clam chowder, lobster bisque, miso soup
french toast: pancakes, waffles, bread pudding, grilled cheese sandwich, garlic bread, crepes, croque madame, beignets, pound cake, omelette
fried calamari: onion rings, fried shrimp, tempura, fried clams, chicken nuggets, fish and chips, french fries, chicken wings, pork rinds, funnel cake
fried rice: paella, biryani, risotto, pilaf, jambalaya, bibimbap, couscous, pad thai, chow mein, quinoa salad
frozen yogurt: ice cream, sorbet, shaved ice, whipped cream, acai bowl, panna cotta, milkshake, cupcakes, meringue, chocolate mousse
garlic bread: bruschetta, grilled cheese sandwich, french toast, focaccia, pizza, naan, baguette, cornbread, biscotti, quesadilla
gnocchi: ravioli, tortellini, macaroni and cheese, dumplings, risotto, tteokbokki, scallops, roast potatoes, butter beans, spaetzle
greek salad: caesar salad, caprese salad, nicoise salad, cobb salad, garden salad, fattoush, beet salad, pasta salad, tabbouleh, ceviche
grilled cheese sandwich: club sandwich, quesadilla, french toast, croque madame, garlic bread, reuben sandwich, tuna melt, pulled pork sandwich, hamburger, omelette
grilled salmon: grilled chicken, pork chop, tuna steak, swordfish, cod fillet, steak, sashimi, scallops, pork belly, crab cakes
guacamole: pesto, salsa verde, hummus, mushy peas, spinach dip, wasabi, ceviche, tabbouleh, nachos, egg salad
gyoza: pierogi, empanadas, ravioli, samosa, spring rolls, steamed buns, soup dumplings, takoyaki, calzone, tortellini
hamburger: pulled pork sandwich, chicken sandwich, club sandwich, sloppy joe, hot dog, bagel sandwich, lobster roll, grilled cheese sandwich, steak sandwich, macaron
hot and sour soup: miso soup, egg drop soup, wonton soup, french onion soup, ramen, pho, tom yum, minestrone, gumbo, lobster bisque
hot dog: lobster roll, submarine sandwich, hamburger, cheesesteak, banh mi, sausage roll, corn dog, tacos, eclair, pulled pork sandwich
huevos rancheros: shakshuka, chilaquiles, nachos, enchiladas, eggs benedict, breakfast burrito, omelette, tostada, tacos, croque madame
hummus: baba ganoush, tzatziki, guacamole, mashed potatoes, polenta, peanut butter, refried beans, falafel, risotto, porridge
ice cream: frozen yogurt, sorbet, chocolate mousse, whipped cream, panna cotta, cupcakes, shaved ice, milkshake, mashed potatoes, tiramisu
lasagna: moussaka, baked ziti, enchiladas, eggplant parmesan, cannelloni, ravioli, deep dish pizza, shepherd's pie, spaghetti bolognese, macaroni and cheese
lobster bisque: tomato soup, pumpkin soup, clam chowder, carrot soup, gazpacho, chicken curry, lentil soup, french onion soup, miso soup, hot and sour soup
lobster roll sandwich: hot dog, shrimp po boy, tuna sandwich, banh mi, pulled pork sandwich, club sandwich, fish tacos, cheesesteak, bruschetta, crab cakes
macaroni and cheese: potato gratin, baked ziti, fettuccine alfredo, gnocchi, risotto, scrambled eggs, spaghetti carbonara, lasagna, creamed corn, pasta salad
macarons: whoopie pies, meringues, sandwich cookies, cupcakes, mochi, donuts, cream puffs, marshmallows, truffles, sliders
miso soup: hot and sour soup, ramen, egg drop soup, wonton soup, chicken broth, pho, udon, green tea, french onion soup, clam chowder
mussels: clams, oysters, escargots, scallops, cockles, paella, bouillabaisse, shrimp, crab claws, black olives
nachos: chilaquiles, tacos, quesadilla, huevos rancheros, poutine, taco salad, tostada, guacamole, pizza, enchiladas
omelette: crepe, scrambled eggs, quiche, breakfast burrito, quesadilla, pancakes, dosa, eggs benedict, huevos rancheros, calzone
onion rings: fried calamari, donuts, french fries, tempura, fried pickles, mozzarella sticks, churros, bagels, chicken nuggets, fish and chips
oysters: clams, mussels, scallops, escargots, abalone, sea urchin, deviled eggs, sashimi, ceviche, dumplings
pad thai: chow mein, yakisoba, pad see ew, japchae, fried rice, papaya salad, spaghetti carbonara, singapore noodles, ramen, bibimbap
paella: jambalaya, risotto, fried rice, biryani, couscous, pilaf, bouillabaisse, mussels, shrimp and grits, bibimbap
pancakes: waffles, french toast, crepes, crumpets, omelette, tortillas, arepas, english muffins, hash browns, sponge cake
panna cotta: flan, creme brulee, cheesecake, yogurt, chocolate mousse, jelly, rice pudding, ice cream, silken tofu, tiramisu
peking duck: roast chicken, char siu, pork belly, roast turkey, suckling pig, spare ribs, chicken wings, teriyaki chicken, pork chop, spring rolls
pho: ramen, udon, laksa, wonton soup, chicken noodle soup, miso soup, hot and sour soup, tom yum, pad thai, hot pot
pizza: quiche, focaccia, quesadilla, lasagna, garlic bread, bruschetta, nachos, frittata, okonomiyaki, tomato tart
pork chop: steak, lamb chop, grilled chicken, filet mignon, grilled salmon, baby back ribs, prime rib, duck breast, schnitzel, swordfish
poutine: french fries, nachos, chili fries, patatas bravas, beef stew, macaroni and cheese, gnocchi, fish and chips, stroganoff, biscuits and gravy
prime rib: filet mignon, sirloin steak, brisket, baked ham, pork chop, rack of lamb, baby back ribs, beef wellington, meatloaf, tuna steak
pulled pork sandwich: hamburger, sloppy joe, brisket sandwich, cheesesteak, chicken sandwich, reuben sandwich, lobster roll, club sandwich, hot dog, tacos
ramen: pho, udon, soba, laksa, wonton soup, miso soup, chicken noodle soup, hot and sour soup, bibimbap, chow mein
ravioli: tortellini, gnocchi, pierogi, dumplings, gyoza, lasagna, cannelloni, wontons, empanadas, fettuccine
red velvet cake: chocolate cake, carrot cake, strawberry shortcake, black forest cake, cheesecake, cupcakes, tiramisu, brownie, raspberry mousse, swiss roll
risotto: paella, fried rice, pilaf, porridge, grits, macaroni and cheese, rice pudding, couscous, gnocchi, congee
samosa: empanadas, spring rolls, spanakopita, fried wontons, gyoza, pasty, pakora, apple turnover, falafel, baklava
sashimi: sushi, ceviche, tuna tartare, beef carpaccio, smoked salmon, poke, prosciutto, grilled salmon, scallops, oysters
scallops: crab cakes, shrimp, gnocchi, foie gras, oysters, fondant potatoes, king oyster mushrooms, fried tofu, cod fillet, dumplings
seaweed salad: sauteed spinach, cucumber salad, kale salad, edamame, coleslaw, tabbouleh, pesto pasta, green beans, zucchini noodles, guacamole
shrimp and grits: risotto, etouffee, gumbo, jambalaya, shrimp scampi, paella, scallops, mashed potatoes, congee, clam chowder
spaghetti bolognese: spaghetti carbonara, spaghetti marinara, lasagna, chili, chow mein, penne arrabbiata, zhajiangmian, pad thai, ravioli, goulash
spaghetti carbonara: fettuccine alfredo, cacio e pepe, spaghetti bolognese, linguine with clams, macaroni and cheese, chow mein, pad thai, risotto, ramen, pesto pasta
spring rolls: taquitos, cannoli, samosa, burrito, gyoza, mozzarella sticks, sushi, crepes, sausage rolls, churros
steak: pork chop, lamb chop, baby back ribs, brisket, duck breast, hamburger patty, grilled chicken, grilled salmon, meatloaf, liver
strawberry shortcake: cheesecake, pavlova, trifle, scones, red velvet cake, fruit tart, panna cotta, waffles, sundae, tiramisu
sushi: sashimi, spring rolls, onigiri, poke, tuna tartare, canapes, ceviche, dumplings, deviled eggs, pinwheel sandwiches
tacos: burrito, quesadilla, tostada, gyro, nachos, enchiladas, arepas, bao buns, huevos rancheros, hot dog
takoyaki: meatballs, okonomiyaki, arancini, falafel, donut holes, croquettes, poffertjes, escargots, gyoza, profiteroles
tiramisu: chocolate mousse, cheesecake, opera cake, trifle, chocolate cake, mille-feuille, banoffee pie, panna cotta, carrot cake, bread pudding
tuna tartare: beef tartare, salmon tartare, ceviche, sashimi, beet salad, watermelon salad, bruschetta, crab cakes, guacamole, beef carpaccio
waffles: pancakes, french toast, crepes, wafers, crumpets, hash browns, lattice pie, churros, honeycomb, panini
banded: lined, stratified, zigzagged, pleated, grooved, chequered, marbled, ribbed, wavy, veined
blotchy: stained, smeared, freckled, flecked, marbled, dotted, pitted, cloudy, rusty, sprinkled
braided: woven, knitted, interlaced, twisted, knotted, spiralled, matted, fibrous, crocheted, chained
bubbly: porous, bumpy, dotted, pitted, honeycombed, beaded, spongy, pebbled, studded, crystalline
bumpy: pitted, studded, bubbly, wrinkled, scaly, porous, grooved, dotted, waffled, cracked
chequered: grid, striped, crosshatched, woven, waffled, meshed, zigzagged, tiled, polka-dotted, banded
cobwebbed: meshed, lacelike, cracked, fibrous, gauzy, veined, netted, matted, crosshatched, frosted
cracked: veined, wrinkled, scaly, cobwebbed, marbled, potholed, grooved, pitted, honeycombed, scratched
crosshatched: grid, meshed, woven, chequered, lined, interlaced, scratched, gauzy, zigzagged, waffled
crystalline: glittery, marbled, bubbly, sprinkled, granular, cracked, studded, scaly, glassy, bumpy
dotted: perforated, studded, freckled, flecked, sprinkled, pitted, bubbly, blotchy, chequered, honeycombed
fibrous: matted, woven, gauzy, cobwebbed, veined, knitted, braided, grooved, feathery, wrinkled
flecked: dotted, blotchy, freckled, sprinkled, marbled, stained, pitted, porous, smeared, crystalline
freckled: flecked, dotted, blotchy, sprinkled, wrinkled, stained, pitted, pimpled, scaly, bumpy
frilly: pleated, lacelike, gauzy, wrinkled, fringed, feathery, swirly, knitted, draped, braided
gauzy: lacelike, meshed, frilly, cobwebbed, pleated, woven, fibrous, silky, wrinkled, misty
grid: chequered, meshed, crosshatched, waffled, woven, perforated, honeycombed, lined, striped, dotted
grooved: lined, pleated, striped, wrinkled, stratified, cracked, banded, waffled, woven, zigzagged
honeycombed: meshed, perforated, waffled, grid, porous, scaly, bubbly, pitted, dotted, cracked
interlaced: braided, knitted, meshed, crosshatched, lacelike, swirly, spiralled, grid, zigzagged, paisley
knitted: woven, braided, lacelike, meshed, quilted, interlaced, matted, fibrous, waffled, embroidered
lacelike: gauzy, frilly, meshed, cobwebbed, knitted, paisley, perforated, veined, interlaced, embossed
lined: grooved, banded, grid, pleated, crosshatched, stratified, zigzagged, wrinkled, veined, chequered
marbled: veined, swirly, blotchy, stained, smeared, cracked, flecked, stratified, crystalline, cloudy
matted: fibrous, braided, woven, cobwebbed, knitted, silky, wrinkled, curly, grassy, frilly
meshed: grid, woven, perforated, honeycombed, crosshatched, gauzy, lacelike, cobwebbed, knitted, waffled
paisley: floral, swirly, lacelike, damask, spiralled, marbled, interlaced, mandala, polka-dotted, batik
perforated: dotted, meshed, porous, pitted, honeycombed, studded, polka-dotted, grid, waffled, lacelike
pitted: porous, bumpy, perforated, potholed, flecked, cracked, dotted, bubbly, blotchy, honeycombed
pleated: frilly, grooved, wrinkled, striped, lined, gauzy, draped, zigzagged, banded, quilted
polka dotted: perforated, studded, chequered, sprinkled, flecked, bubbly, freckled, leopard print, floral, striped
porous: pitted, perforated, bubbly, honeycombed, bumpy, flecked, fibrous, cracked, granular, crystalline
potholed: cracked, pitted, muddy, bumpy, stained, porous, gravelly, cobbled, grooved, blotchy
scaly: cracked, bumpy, honeycombed, studded, wrinkled, feathery, tiled, woven, meshed, pebbled
smeared: stained, blotchy, marbled, swirly, splattered, scratched, flecked, blurry, banded, sprinkled
spiralled: swirly, concentric, braided, paisley, interlaced, wavy, cobwebbed, zigzagged, radial, marbled
sprinkled: flecked, dotted, freckled, studded, polka-dotted, crystalline, beaded, bubbly, bumpy, blotchy
stained: blotchy, smeared, marbled, flecked, rusty, faded, freckled, burnt, cracked, pitted
stratified: banded, striped, grooved, lined, marbled, cracked, veined, pleated, wrinkled, wood grain
striped: zigzagged, chequered, pleated, grooved, stratified, grid, spotted, crosshatched, wavy, veined
studded: dotted, bumpy, perforated, sequined, polka-dotted, sprinkled, scaly, quilted, crystalline, pitted
swirly: spiralled, marbled, paisley, wavy, smeared, interlaced, zigzagged, frilly, banded, floral
veined: marbled, cracked, cobwebbed, fibrous, wrinkled, lined, lacelike, grooved, striped, scaly
waffled: grid, honeycombed, quilted, chequered, woven, meshed, perforated, knitted, bumpy, grooved
woven: knitted, braided, meshed, crosshatched, chequered, grid, fibrous, waffled, gauzy, matted
wrinkled: pleated, cracked, grooved, veined, bumpy, frilly, scaly, lined, stratified, gauzy
zigzagged: striped, wavy, chequered, pleated, crosshatched, lined, banded, braided, interlaced, swirly
annual crop land: pasture, orchard, vineyard, grassland, shrubland, bare soil, wetland, forest, solar farm, golf course
forest: shrubland, orchard, pasture, wetland, grassland, crop land, lake, park, vineyard, moor
brushland or shrubland: forest, pasture, desert, orchard, crop land, wetland, bare rock, vineyard, sand dunes, quarry
highway or road: river, railway, canal, runway, power line, field boundary, industrial area, residential area, crop land, firebreak
industrial buildings: residential buildings, airport, shopping centre, greenhouses, parking lot, port, rail yard, solar farm, quarry, highway
pasture land: crop land, shrubland, forest, golf course, wetland, orchard, park, rice paddy, moor, vineyard
permanent crop land: annual crop land, pasture, shrubland, forest, grassland, bare soil, greenhouses, village, solar farm, wetland
residential buildings: industrial buildings, office park, shopping centre, campsite, cemetery, greenhouses, parking lot, orchard, highway, port
river: highway, canal, lake, railway, coastline, wetland, valley, reservoir, forest, crop land
lake or sea: river, forest, wetland, canal, sky, cloud shadow, pasture, glacier, salt flat, solar farm
alpro blueberry soyghurt: alpro vanilla soyghurt, alpro soy milk, blueberry juice, dairy blueberry yoghurt, strawberry yoghurt, oat yoghurt, kefir, smoothie, ice cream tub, milk carton
alpro fresh soy milk: alpro long-life soy milk, alpro almond milk, alpro soy yoghurt, oat milk, rice milk, coconut milk, cow's milk, yoghurt carton, cream carton, juice carton
alpro shelf soy milk: alpro fresh soy milk, alpro almond milk, alpro soy yoghurt, oat milk, rice milk, coconut milk, cow's milk, yoghurt carton, cream carton, juice carton
alpro vanilla soyghurt: alpro blueberry soyghurt, alpro soy milk, dairy vanilla yoghurt, oat yoghurt, vanilla custard, vanilla ice cream, sour cream, quark, kefir, milk carton
anjou: conference pear, bartlett pear, bosc pear, comice pear, granny smith apple, golden delicious apple, quince, guava, green mango, chayote
arla ecological medium fat milk: arla whole milk, arla lactose-free milk, arla sour milk, arla yoghurt, arla cream, garant milk, oat milk, soy milk, kefir, juice carton
arla ecological sour cream: arla regular sour cream, arla creme fraiche, arla whipping cream, arla sour milk, arla yoghurt, arla milk, cottage cheese, quark, oat cream, kefir
arla lactose medium fat milk: arla organic milk, arla whole milk, arla sour milk, arla yoghurt, arla cream, valio milk, oat milk, soy milk, kefir, juice carton
arla medium fat milk: arla whole milk, arla skimmed milk, arla lactose-free milk, arla organic milk, arla sour milk, arla yoghurt, garant milk, oat milk, soy milk, juice carton
arla mild vanilla yoghurt: arla natural yoghurt, valio vanilla yoghurt, yoggi vanilla yoghurt, strawberry yoghurt, soy yoghurt, arla sour milk, arla milk, vanilla custard, kefir, cream carton
arla natural mild low fat yoghurt: arla full fat yoghurt, arla vanilla yoghurt, arla sour milk, arla milk, arla sour cream, greek yoghurt, oat yoghurt, soy yoghurt, kefir, quark
arla natural yoghurt: arla low fat yoghurt, arla vanilla yoghurt, arla sour milk, arla milk, arla sour cream, greek yoghurt, oat yoghurt, soy yoghurt, kefir, quark
arla sour cream: arla creme fraiche, arla whipping cream, arla sour milk, arla yoghurt, arla milk, cottage cheese, quark, oat cream, cream cheese, kefir
arla sour milk: arla whole milk, arla skimmed milk, arla yoghurt, arla sour cream, arla whipping cream, garant milk, oat milk, soy milk, kefir, juice carton
arla standard milk: arla medium fat milk, arla skimmed milk, arla lactose-free milk, arla sour milk, arla yoghurt, arla cream, garant milk, oat milk, soy milk, juice carton
asparagus: green beans, spring onions, leek, celery, broccolini, lemongrass, bamboo shoots, okra, rhubarb, chives
aubergine: zucchini, avocado, plum, red onion, purple pepper, beetroot, red cabbage, fig, cucumber, purple sweet potato
avocado: pear, lime, green mango, kiwi, passion fruit, aubergine, papaya, guava, zucchini, acorn squash
banana: plantain, yellow squash, corn, yellow pepper, lemon, mango, papaya, starfruit, cucumber, pear
beef tomato: vine tomato, cherry tomato, plum tomato, red bell pepper, persimmon, red apple, pomegranate, nectarine, small pumpkin, plum
bravo apple juice: bravo orange juice, tropicana apple juice, god morgon apple juice, pear juice, grapefruit juice, lemonade, iced tea, cider, milk carton, yoghurt carton
bravo orange juice: bravo apple juice, tropicana orange juice, god morgon orange juice, grapefruit juice, mango juice, pineapple juice, lemonade, iced tea, milk carton, yoghurt carton
brown cap mushroom: white mushroom, shiitake, oyster mushroom, potato, chestnut, walnut, onion, garlic, kiwi, ginger
cabbage: iceberg lettuce, cauliflower, brussels sprouts, kohlrabi, bok choy, artichoke, fennel, honeydew melon, celeriac, kale
cantaloupe: galia melon, honeydew melon, watermelon, papaya, pumpkin, butternut squash, pomelo, grapefruit, coconut, cabbage
carrots: parsnips, sweet potatoes, daikon, turmeric, orange peppers, butternut squash, radishes, beets, sausages, ginger
conference: anjou pear, bosc pear, bartlett pear, comice pear, green apple, quince, kiwi, avocado, fig, potato
cucumber: zucchini, green pepper, bitter melon, okra, aubergine, green banana, celery, leek, asparagus, green beans
floury potato: waxy potato, new potato, sweet potato, turnip, swede, jerusalem artichoke, yellow onion, kiwi, ginger, beetroot
galia melon: cantaloupe, honeydew melon, watermelon, pomelo, grapefruit, papaya, spaghetti squash, pumpkin, lemon, cabbage
garant ecological medium fat milk: garant whole milk, garant skimmed milk, arla organic milk, lactose-free milk, sour milk, yoghurt carton, cream carton, oat milk, soy milk, juice carton
garant ecological standard milk: garant medium fat milk, garant skimmed milk, arla organic milk, lactose-free milk, sour milk, yoghurt carton, cream carton, oat milk, soy milk, juice carton
garlic: white onion, shallot, white mushroom, fennel, turnip, ginger, tulip bulb, cauliflower, leek, egg
ginger: turmeric, galangal, jerusalem artichoke, horseradish, potato, sweet potato, parsnip, taro, ginseng, garlic
god morgon apple juice: god morgon orange juice, god morgon grapefruit juice, tropicana apple juice, bravo apple juice, pear juice, lemonade, iced tea, cider, milk carton, yoghurt carton
god morgon orange juice: god morgon apple juice, god morgon grapefruit juice, tropicana orange juice, bravo orange juice, mango juice, pineapple juice, lemonade, iced tea, milk carton, yoghurt carton
god morgon orange red grapefruit juice: god morgon orange juice, god morgon red grapefruit juice, god morgon apple juice, tropicana grapefruit juice, bravo orange juice, blood orange juice, pink lemonade, cranberry juice, milk carton, yoghurt carton
god morgon red grapefruit juice: god morgon orange juice, god morgon apple juice, tropicana grapefruit juice, bravo orange juice, blood orange juice, pink lemonade, cranberry juice, guava juice, milk carton, yoghurt carton
golden delicious: granny smith apple, gala apple, pink lady apple, pear, quince, lemon, guava, asian pear, yellow plum, grapefruit
granny smith: golden delicious apple, gala apple, green pear, lime, guava, green tomato, green bell pepper, quince, green mango, chayote
green bell pepper: yellow bell pepper, red bell pepper, jalapeno, poblano, green tomato, zucchini, cucumber, green apple, avocado, lime
honeydew melon: galia melon, cantaloupe, watermelon, spaghetti squash, pomelo, papaya, grapefruit, lemon, mango, cabbage
kaiser: conference pear, anjou pear, bartlett pear, asian pear, russet apple, quince, kiwi, potato, fig, butternut squash
kiwi: potato, sapodilla, passion fruit, avocado, brown pear, lime, coconut, fig, brown mushroom, brown egg
leek: spring onion, celery, fennel, lemongrass, asparagus, bok choy, chives, daikon, corn, cucumber
lemon: lime, grapefruit, orange, quince, yellow apple, yellow pepper, yellow plum, pomelo, honeydew melon, mango
lime: lemon, green apple, avocado, guava, kiwi, green tomato, feijoa, green mango, brussels sprouts, green pepper
mango: papaya, avocado, peach, nectarine, pear, apple, guava, persimmon, pomegranate, orange
nectarine: peach, plum, apricot, red apple, mango, persimmon, pomegranate, tomato, blood orange, passion fruit
oatly natural oatghurt: oatly oat milk, oatly oat cream, soy yoghurt, dairy yoghurt, coconut yoghurt, sour milk, kefir, almond milk, cow's milk, juice carton
oatly oat milk: oatly oatghurt, oatly oat cream, soy milk, almond milk, rice milk, coconut milk, cow's milk, yoghurt carton, sour milk, juice carton
orange: satsuma, grapefruit, lemon, persimmon, apricot, peach, orange bell pepper, kumquat, mango, small pumpkin
orange bell pepper: yellow bell pepper, red bell pepper, green bell pepper, habanero, small pumpkin, persimmon, tomato, satsuma, carrot, papaya
papaya: mango, avocado, butternut squash, cantaloupe, honeydew melon, guava, pear, zucchini, chayote, jackfruit
passion fruit: plum, fig, mangosteen, avocado, kiwi, pomegranate, beetroot, red onion, tamarillo, lychee
peach: nectarine, apricot, plum, red apple, mango, persimmon, orange, pomegranate, quince, tomato
pineapple: durian, jackfruit, pine cone, artichoke, dragon fruit, soursop, aloe, coconut, corn, cantaloupe
pink lady: gala apple, red delicious apple, fuji apple, braeburn apple, golden delicious apple, nectarine, peach, pomegranate, red pear, mango
plum: nectarine, peach, apricot, cherry, grape, passion fruit, fig, red apple, red onion, tomato
pomegranate: red apple, red onion, grapefruit, nectarine, persimmon, passion fruit, beetroot, tomato, dragon fruit, mango
red beet: radish, turnip, red onion, swede, sweet potato, red potato, celeriac, red cabbage, kohlrabi, passion fruit
red bell pepper: orange bell pepper, yellow bell pepper, green bell pepper, tomato, chili pepper, red apple, persimmon, pomegranate, strawberry, radish
red delicious: gala apple, pink lady apple, fuji apple, red pear, plum, nectarine, pomegranate, red bell pepper, tomato, red onion
red grapefruit: orange, blood orange, pomelo, satsuma, lemon, peach, pomegranate, galia melon, mango, persimmon
regular tomato: beef tomato, vine tomato, cherry tomato, red bell pepper, persimmon, red apple, nectarine, plum, pomegranate, radish
royal gala: pink lady apple, red delicious apple, fuji apple, braeburn apple, golden delicious apple, nectarine, peach, pomegranate, red pear, mango
satsumas: oranges, grapefruit, kumquats, persimmons, apricots, lemons, peaches, orange peppers, small pumpkins, mangoes
solid potato: floury potato, sweet potato, turnip, swede, jerusalem artichoke, yellow onion, kiwi, ginger, brown mushroom, beetroot
sweet potato: white potato, cassava, taro, carrot, beetroot, swede, butternut squash, ginger, parsnip, turnip
tropicana apple juice: tropicana orange juice, tropicana grapefruit juice, bravo apple juice, god morgon apple juice, pear juice, lemonade, iced tea, cider, milk carton, yoghurt carton
tropicana golden grapefruit: tropicana orange juice, tropicana apple juice, tropicana mandarin juice, god morgon grapefruit juice, bravo orange juice, pineapple juice, lemonade, iced tea, milk carton, yoghurt carton
tropicana juice smooth: tropicana apple juice, tropicana grapefruit juice, tropicana mandarin juice, god morgon orange juice, bravo orange juice, mango juice, lemonade, iced tea, milk carton, yoghurt carton
tropicana mandarin morning: tropicana orange juice, tropicana apple juice, tropicana grapefruit juice, god morgon orange juice, bravo orange juice, mango juice, lemonade, iced tea, milk carton, yoghurt carton
valio vanilla yoghurt: arla vanilla yoghurt, yoggi vanilla yoghurt, valio milk, natural yoghurt, strawberry yoghurt, soy yoghurt, sour milk, vanilla custard, kefir, cream carton
vine tomato: beef tomato, plum tomato, red bell pepper, persimmon, red apple, radish, red grapes, cherries, plum, nectarine
watermelon: honeydew melon, cantaloupe, galia melon, green pumpkin, marrow, papaya, jackfruit, cabbage, cucumber, pomelo
yellow bell pepper: orange bell pepper, green bell pepper, red bell pepper, yellow tomato, lemon, yellow squash, banana pepper, quince, yellow apple, banana
yellow onion: shallot, red onion, garlic, potato, turnip, swede, tulip bulb, brown pear, brown mushroom, brown egg
yoggi strawberry yoghurt: yoggi vanilla yoghurt, arla yoghurt, valio yoghurt, blueberry yoghurt, soy yoghurt, strawberry milk, strawberry juice, sour milk, kefir, milk carton
yoggi vanilla yoghurt: yoggi strawberry yoghurt, arla vanilla yoghurt, valio vanilla yoghurt, natural yoghurt, soy yoghurt, vanilla custard, sour milk, kefir, cream carton, milk carton
zucchini: cucumber, aubergine, green pepper, bitter melon, okra, avocado, green banana, chayote, leek, watermelon
traffic cone: bollard, traffic barrel, delineator post, road barrier, fire hydrant, wet floor sign, party hat, funnel, buoy, safety vest
fire extinguisher: gas cylinder, fire hydrant, fire alarm, fire hose reel, scuba tank, thermos, spray can, red bin, oxygen tank, water bottle
exit sign: restroom sign, emergency light, fire alarm, room number, no smoking sign, ceiling light, first aid sign, poster, wall clock, smoke detector
trash can: bucket, laundry basket, flower pot, umbrella stand, barrel, cardboard box, paper shredder, stool, water cooler, mailbox
printer: scanner, paper shredder, microwave, fax machine, projector, computer case, filing cabinet, cash register, coffee machine, mini fridge
door: window, wardrobe, cabinet, mirror, wall panel, refrigerator, bookcase, locker, curtain, shutter
door handle: hinge, coat hook, towel rail, light switch, faucet, keyhole, handrail, doorbell, power socket, bracket
cabinet door: drawer, room door, refrigerator door, oven door, dishwasher, wall panel, window, shelf, picture frame, countertop
photo frame: mirror, window, television, tablet, wall clock, book, whiteboard, calendar, tray, cabinet door
window: mirror, glass door, picture frame, television, curtain, display case, bookcase, light panel, doorway, shower screen
lamp: vase, candle, fan, loudspeaker, coat stand, tripod, sculpture, potted plant, umbrella, microphone stand
wardrobe: door, bookcase, chest of drawers, kitchen cabinet, refrigerator, locker, sideboard, wall panel, mirror, room divider
wrench: pliers, screwdriver, hammer, crowbar, tire iron, calipers, bottle opener, chisel, clamp, spoon
screwdriver: chisel, awl, file, drill bit, soldering iron, hex key, pen, ice pick, paintbrush, wrench
pliers: scissors, wrench, tin snips, pruning shears, tongs, tweezers, clamp, nutcracker, calipers, screwdriver
hammer: axe, pickaxe, crowbar, wrench, chisel, screwdriver, meat tenderizer, ratchet, trowel, paint roller
ratchet: open-end spanner, screwdriver, breaker bar, tire iron, hex key, hammer, pliers, tire gauge, chisel, ice cream scoop
saw: bread knife, machete, file, trowel, scraper, ruler, try square, axe, clamp, utility knife
drill: heat gun, hair dryer, glue gun, nail gun, angle grinder, jigsaw, caulking gun, sander, barcode scanner, screwdriver
tape measure: ruler, chalk line, roll of tape, spirit level, dog leash, yo-yo, laser meter, padlock, calipers, computer mouse
calipers: ruler, adjustable wrench, micrometer, clamp, try square, drawing compass, pliers, tire gauge, tweezers, thermometer
utility knife: pocket knife, scalpel, scraper, chisel, screwdriver, marker pen, scissors, stapler, peeler, lighter
