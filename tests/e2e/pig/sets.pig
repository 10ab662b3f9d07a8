-- SPLIT, UNION, ONSCHEMA, DISTINCT, RANK, and nulls in ORDER.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
SPLIT customers INTO young IF age < 30, old IF age > 40, between OTHERWISE;
STORE between INTO 'out/between';
ends = UNION young, old;
ends = FOREACH ends GENERATE name .. age;
STORE ends INTO 'out/ends';
mixed = UNION ONSCHEMA young, (FOREACH orders GENERATE id, item AS name, price);
STORE mixed INTO 'out/mixed';
up = ORDER customers BY age, name DESC;
STORE up INTO 'out/sorted_up';
down = FOREACH (ORDER customers BY age DESC, id) GENERATE name;
STORE down INTO 'out/sorted_down';
numbered = RANK (FILTER orders BY quantity > 1);
STORE numbered INTO 'out/numbered';
ranks = RANK customers BY age DESC;
dense_ranks = RANK ranks BY country DENSE;
few = FOREACH dense_ranks GENERATE .. id, rank_ranks + 1 AS next;
STORE few INTO 'out/few';
