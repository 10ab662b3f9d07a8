INSERT INTO ledger
SELECT country, count(*), sum(amount)
FROM market_totals
WHERE country IN ('DE', 'FR', 'NZ')
GROUP BY country;
