-- Trade customers who have not come to the checkout lately.
members = LOAD 'members.csv' USING org.apache.pig.piggybank.storage.CSVExcelStorage()
    AS (id:int, name:chararray, segment:chararray, country:chararray, orders:long);
clicks = LOAD 'clicks.tsv'
    AS (id:int, customer_id:int, product_id:int, page:chararray, ms:int, agent:chararray);
checkouts = FILTER clicks BY page == '/checkout';
joined = JOIN members BY id LEFT OUTER, checkouts BY customer_id;
absent = FILTER joined BY checkouts::id IS NULL AND segment == 'trade';
brief = FOREACH absent GENERATE members::id AS id, name, orders;
lapsed = ORDER brief BY orders DESC, id;
STORE lapsed INTO 'lapsed';
