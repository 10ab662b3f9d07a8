CREATE TABLE profiles AS
SELECT c.id, c.name, c.country, c.segment, c.notes, coalesce(v.clicks, 0) AS clicks, v.ms
FROM customers c
LEFT JOIN visit_counts v ON v.customer_id = c.id;
