-- The nightly export: every order, with all that anyone has ever asked for.
\copy (SELECT o.id, o.day, o.quantity, o.status, o.remark, c.id AS customer_id, c.name, c.country, c.notes, p.title, p.cents, p.description FROM orders o JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = o.product_id) TO 'all_orders.csv' WITH (FORMAT csv, HEADER)
