-- What the shop's database has before any flow runs.
CREATE TABLE customers (
  id integer PRIMARY KEY, name text, country text, segment text, joined date, notes text
);
CREATE TABLE products (
  id integer PRIMARY KEY, title text, category text, cents integer, description text
);
CREATE TABLE orders (
  id integer PRIMARY KEY, customer_id integer, product_id integer, day date, quantity integer,
  status text, remark text
);
