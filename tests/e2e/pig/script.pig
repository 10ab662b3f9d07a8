-- Parameters, comments, settings, macros, storage functions and streams.
%default INPUT 'data/orders.tsv'
%default LEAST 2
%declare OUT 'out/${LEAST}_and_more'
SET default_parallel 1;
set job.name 'a tour; of the shell'
DEFINE Sheet org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER');
DEFINE shout `tr a-z A-Z`;
/* $this is no parameter,
   and 'this no text */
DEFINE count_by(source, key) RETURNS counted {
    grouped = GROUP $source BY $key;
    $counted = FOREACH grouped GENERATE group AS $key, COUNT($source) AS n;
};
orders = LOAD '$INPUT' AS (id:int, customer:int, item:chararray, quantity:int);
orders = FILTER orders BY quantity >= $LEAST;
per_item = count_by(orders, 'item');
rmf $OUT
STORE per_item INTO '$OUT';
loud = STREAM orders THROUGH shout AS (id:int, customer, item:chararray);
STORE loud INTO 'out/loud';
by_item = GROUP orders BY item;
items = FOREACH by_item GENERATE group, MAX(orders.id), MIN(orders.id);
cut = STREAM items THROUGH `cut -f 1,3`;
short = FOREACH cut GENERATE $1, $0;
STORE short INTO 'out/short';
sheet = LOAD 'data/sheet.csv' USING Sheet AS (id:int, title:chararray, note:chararray);
STORE sheet INTO 'out/sheet' USING PigStorage('\t');
