CREATE TABLE sales AS
SELECT o.id, o.status, o.remark, o.quantity, p.cents, p.category, c.country, c.name, c.notes
FROM orders o
JOIN customers c ON c.id = o.customer_id
JOIN products p ON p.id = o.product_id;
