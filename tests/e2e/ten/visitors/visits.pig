clicks = LOAD 'clicks.tsv'
    AS (id:int, customer_id:int, product_id:int, page:chararray, ms:int, agent:chararray);
by_customer = GROUP clicks BY customer_id;
visits = FOREACH by_customer GENERATE group AS customer_id, COUNT_STAR(clicks) AS clicks,
    SUM(clicks.ms) AS ms;
STORE visits INTO 'visits';
