-- How often each product's page was seen.
hits = LOAD 'access.tsv' AS (day:chararray, path:chararray, status:int);
served = FILTER hits BY status == 200;
paths = FOREACH served GENERATE path;
pages = STREAM paths THROUGH `tr A-Z a-z | sed -n 's,^/p/,,p'` AS (product:chararray);
by_product = GROUP pages BY product;
seen = FOREACH by_product GENERATE group AS product, COUNT(pages) AS views;
STORE seen INTO 'out/visits';
