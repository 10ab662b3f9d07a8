-- Inner and outer joins, several inputs, CROSS, and a relation as a scalar.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
bought = JOIN orders BY customer, customers BY id USING 'replicated';
named = FOREACH bought GENERATE orders::id, name, item;
STORE named INTO 'out/named';
every = JOIN customers BY id LEFT OUTER, orders BY customer;
idle = FOREACH (FILTER every BY orders::id IS NULL) GENERATE customers::name;
STORE idle INTO 'out/idle';
both = FOREACH (JOIN customers BY id FULL, orders BY customer PARALLEL 2) GENERATE $0, $5;
STORE both INTO 'out/both';
others = FOREACH customers GENERATE id AS other, age;
three = JOIN customers BY id, orders BY customer, others BY other;
STORE three INTO 'out/three';
countries = DISTINCT (FOREACH customers GENERATE country);
grid = CROSS countries, idle;
STORE grid INTO 'out/grid';
total = FOREACH (GROUP orders ALL) GENERATE SUM(orders.quantity) AS pieces;
shares = FOREACH orders GENERATE id, 100 * quantity / total.pieces, (double)quantity / total.$0;
STORE shares INTO 'out/shares';
