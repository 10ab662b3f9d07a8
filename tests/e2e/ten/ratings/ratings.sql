CREATE TABLE ratings AS
SELECT p.category, count(*) AS reviews, sum(r.stars) AS stars, max(r.body) AS sample
FROM staged_reviews r
JOIN products p ON p.id = r.product_id
WHERE r.stars <= 2
GROUP BY p.category;
