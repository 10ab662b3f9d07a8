-- Whole rows of files without a schema.
raw = LOAD 'data/orders.tsv';
cheap = FILTER raw BY $4 < 12;
STORE cheap INTO 'out/cheap' USING PigStorage(';');
tails = FOREACH raw GENERATE $3 .., $0;
STORE tails INTO 'out/tails';
people = LOAD 'data/customers.csv' USING PigStorage(',');
joined = JOIN raw BY $1, people BY $0;
names = FOREACH joined GENERATE $0, $7;
STORE names INTO 'out/names';
both = UNION raw, people;
firsts = FOREACH both GENERATE $1;
STORE firsts INTO 'out/firsts';
