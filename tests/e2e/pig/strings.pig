-- The functions of text, and Java's regular expressions.
customers = LOAD 'data/customers.csv' USING PigStorage(',')
    AS (id:int, name:chararray, country:chararray, age:int, balance:double);
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
plain = FOREACH customers GENERATE UPPER(name), LOWER(name), UCFIRST(name), SIZE(name),
    CONCAT(name, '@', country), SUBSTRING(name, 1, 3), SUBSTRING(name, 4, 9), INDEXOF(name, 'n', 0),
    LAST_INDEX_OF(name, 'n'), TRIM(CONCAT(' ', name)), STARTSWITH(name, 'A'), ENDSWITH(name, 'e'),
    SPRINTF('%-5s|%03d|%.1f', name, id, balance);
STORE plain INTO 'out/plain';
dated = FILTER orders BY day MATCHES '\\d{4}-0[1-3]-\\d+' AND NOT item MATCHES '(?i)DESK';
parts = FOREACH dated GENERATE id, FLATTEN(STRSPLIT(day, '-')) AS (year, month, rest),
    STRSPLIT(day, '\\D', 2), REGEX_EXTRACT(day, '-(\\d+)-', 1), REPLACE(day, '(\\d+)-(\\d+)', '\$2/\$1'),
    REPLACE(item, 'o', '0'), REGEX_EXTRACT_ALL(item, '(.)(o+)(.)');
STORE parts INTO 'out/parts';
blank = FOREACH orders GENERATE id, FLATTEN(TOKENIZE(day, '-'));
STORE blank INTO 'out/blank';
