-- Bags that are really made, and tuples, bags and maps that are loaded.
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
by_item = GROUP orders BY item;
ids = FOREACH by_item {
    sorted = ORDER orders BY id DESC;
    GENERATE group, sorted.(id, price), BagToString(sorted.quantity, '+');
};
STORE ids INTO 'out/ids';
profiles = LOAD 'data/profiles.txt' AS (name:chararray, home:tuple(city:chararray, zip:int),
    likes:bag{t:(colour:chararray, votes:int)}, facts:map[]);
parts = FOREACH profiles {
    strong = FILTER likes BY votes > 2;
    GENERATE name, home.city, home.$1 + 1, facts#'tier', (int)facts#'since' + 1, SIZE(likes),
        SUM(likes.votes), strong, (IsEmpty(likes) ? 'none' : 'some');
};
STORE parts INTO 'out/parts';
flat = FOREACH profiles GENERATE name, FLATTEN(home), FLATTEN(likes);
colours = FOREACH flat GENERATE TOTUPLE(name, home::zip), TOBAG(colour, city), TOMAP(colour, votes);
STORE colours INTO 'out/colours';
long_form = FOREACH orders GENERATE id, FLATTEN(TOBAG(('item', item), ('day', day)));
STORE long_form INTO 'out/long_form';
best = FOREACH by_item GENERATE FLATTEN(TOP(1, 0, orders.id));
STORE best INTO 'out/best';
