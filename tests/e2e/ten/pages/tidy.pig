-- The web servers do not agree on case.
clicks = LOAD 'clicks.tsv'
    AS (id:int, customer_id:int, product_id:int, page:chararray, ms:int, agent:chararray);
known = FILTER clicks BY customer_id IS NOT NULL;
lowered = STREAM known THROUGH `tr A-Z a-z`
    AS (id:int, customer_id:int, product_id:int, page:chararray, ms:int, agent:chararray);
STORE lowered INTO 'tidy_clicks';
