-- Arithmetic, conditions and casts, with nulls.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
numbers = FOREACH orders GENERATE id, 7 / quantity, price / quantity, -7 / 2, id % 4,
    quantity * 0.5f, price * 1e6, (int)price AS whole, (chararray)price, (long)'12.9', (int)item, 2.50BD * id;
STORE numbers INTO 'out/numbers';
choices = FOREACH customers GENERATE name, (age > 30 ? 'older' : 'younger'),
    (country IS NULL ? 'none' : country),
    (CASE country WHEN 'DE' THEN 1 WHEN 'US' THEN 2 ELSE 3 END),
    (CASE WHEN age < 30 THEN 'a' WHEN balance > 1000 THEN 'b' END);
STORE choices INTO 'out/choices';
picked = FILTER customers BY NOT country IN ('DE', 'FR') OR name MATCHES '.*e.';
STORE picked INTO 'out/picked';
