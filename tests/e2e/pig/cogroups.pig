-- COGROUP: null keys stay apart, an empty bag finds what has no match.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
together = COGROUP customers BY id, orders BY customer;
counts = FOREACH together GENERATE group, COUNT(customers), COUNT(orders), SUM(orders.price);
STORE counts INTO 'out/counts';
unknown = FILTER together BY IsEmpty(customers);
strays = FOREACH unknown GENERATE FLATTEN(orders);
STORE strays INTO 'out/strays';
joined = FOREACH together GENERATE FLATTEN(customers.name), FLATTEN(orders.(id, item));
STORE joined INTO 'out/joined';
by_age = COGROUP customers BY age INNER, orders BY quantity;
ages = FOREACH by_age GENERATE group, SIZE(customers), SIZE(orders);
STORE ages INTO 'out/ages';
