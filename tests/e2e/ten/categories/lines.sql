CREATE TABLE order_lines AS
SELECT o.id, o.day, o.status, o.remark, o.quantity, o.quantity * p.cents AS amount,
       p.title, p.category, p.description
FROM orders o
LEFT JOIN products p ON p.id = o.product_id;
