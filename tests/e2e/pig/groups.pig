-- GROUP by one key, by several and by ALL, with nulls in keys and values.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
by_country = GROUP customers BY country PARALLEL 2;
summary = FOREACH by_country GENERATE group, COUNT(customers.age), COUNT_STAR(customers),
    SUM(customers.age), AVG(customers.age), MIN(customers.name), MAX(customers.balance);
STORE summary INTO 'out/summary' USING PigStorage('|');
pairs = GROUP orders BY (customer, item);
busy = FILTER pairs BY COUNT(orders) > 1 OR group.item == 'pen';
totals = FOREACH busy GENERATE FLATTEN(group), SUM(orders.quantity) AS pieces;
STORE totals INTO 'out/totals';
everything = FOREACH (GROUP orders ALL) GENERATE group, COUNT(orders), MAX(orders.price);
STORE everything INTO 'out/everything';
nothing = FOREACH (GROUP (FILTER orders BY id < 0) ALL) GENERATE COUNT($1);
STORE nothing INTO 'out/nothing';
