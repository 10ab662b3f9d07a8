-- The table to read, with some made-up rows.
CREATE TABLE customers (
    id bigint PRIMARY KEY,
    first_name text,
    last_name text NOT NULL,
    email text NOT NULL,
    joined_at timestamptz NOT NULL DEFAULT now()
);

INSERT INTO customers VALUES
    (1, 'Ines', 'Duarte', 'Ines.Duarte@Example.org', '2025-03-30 00:59:59.5+00'),
    (2, 'Søren', 'Holm', ' soren@example.com', '2025-06-01 08:00+02'),
    (3, NULL, 'O''Neill  Freight', 'desk@freight.example', '2025-11-17 16:30-05');

-- Its mirror. The sink's `upsert` needs the primary key.
CREATE TABLE contacts (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    email text NOT NULL,
    domain text NOT NULL,
    joined_at timestamptz NOT NULL
);
