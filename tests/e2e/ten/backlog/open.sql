CREATE TABLE open_orders AS
SELECT o.id AS order_id, c.name AS buyer, c.country AS land, p.title AS item, o.quantity AS pieces
FROM orders o
JOIN customers c ON c.id = o.customer_id
JOIN products p ON p.id = o.product_id
WHERE o.status IS DISTINCT FROM 'paid';
