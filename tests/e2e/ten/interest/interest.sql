CREATE TEMPORARY TABLE scores (product_id bigint, reviews bigint, stars bigint);
\copy scores FROM 'scores.csv' WITH (FORMAT csv, HEADER)

CREATE TABLE interest AS
SELECT p.id, p.title, v.views, s.reviews, s.stars
FROM products p
JOIN product_views v ON v.product_id = p.id
LEFT JOIN scores s ON s.product_id = p.id
WHERE p.category = 'tools' AND v.views > 1;
