valued = LOAD 'valued.txt' USING PigStorage('|')
    AS (id:long, status:chararray, category:chararray, country:chararray, amount:long);
paid = FILTER valued BY status == 'paid';
by_market = GROUP paid BY (country, category);
totals = FOREACH by_market GENERATE FLATTEN(group) AS (country, category),
    SUM(paid.amount) AS amount;
STORE totals INTO 'totals';
