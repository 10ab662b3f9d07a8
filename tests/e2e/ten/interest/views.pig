clicks = LOAD 'clicks.tsv'
    AS (id:int, customer_id:int, product_id:int, page:chararray, ms:int, agent:chararray);
by_product = GROUP clicks BY product_id;
views = FOREACH by_product GENERATE group AS product_id, COUNT_STAR(clicks) AS views,
    MAX(clicks.ms) AS slowest, MAX(clicks.agent) AS agent;
STORE views INTO 'views';
