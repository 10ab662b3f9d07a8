-- Who spends most in New Zealand?
lines = LOAD 'all_orders.csv'
    USING org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'YES_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER')
    AS (id:int, day:chararray, quantity:int, status:chararray, remark:chararray, customer_id:int,
        name:chararray, country:chararray, notes:chararray, title:chararray, cents:int,
        description:chararray);
priced = FOREACH lines GENERATE customer_id, name, country, status, quantity * cents AS amount;
wanted = FILTER priced BY country == 'NZ' AND status == 'paid';
by_customer = GROUP wanted BY (customer_id, name);
totals = FOREACH by_customer GENERATE FLATTEN(group) AS (customer_id, name),
    COUNT_STAR(wanted) AS orders, SUM(wanted.amount) AS spent;
ranked = ORDER totals BY spent DESC, customer_id;
STORE ranked INTO 'spenders';
