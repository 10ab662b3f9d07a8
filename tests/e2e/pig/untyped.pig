-- Fields without types, and files without a schema.
people = load 'data/customers.csv' using PigStorage(',') as (id, name, country, age, balance);
adults = filter people by age > 30 or country == 'FR';
sums = foreach adults generate name, age, age + 1, age * 1.5, id + balance, (int)balance, -id;
store sums into 'out/sums';
by_text = order (foreach people generate balance) by balance;
store by_text into 'out/sorted_text';
raw = Load 'data/orders.tsv';
per_item = Foreach (Group raw By $2) Generate group, SUM(raw.$4), MAX(raw.$3), COUNT(raw);
Store per_item Into 'out/per_item';
