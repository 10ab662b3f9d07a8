-- The tables that trades are looked up in. `generate.py tables` fills them.
CREATE TABLE status_type (
    status_id text PRIMARY KEY,
    status text NOT NULL
);

CREATE TABLE trade_type (
    type_id text PRIMARY KEY,
    type text NOT NULL
);

CREATE TABLE dim_security (
    symbol varchar(15) PRIMARY KEY,
    sk_security_id bigint NOT NULL,
    sk_company_id bigint NOT NULL
);

CREATE TABLE dim_account (
    account_id bigint PRIMARY KEY,
    sk_account_id bigint NOT NULL,
    sk_broker_id bigint NOT NULL,
    sk_customer_id bigint NOT NULL,
    description text
);

CREATE TABLE dim_trade (
    id bigint PRIMARY KEY,
    dts timestamp NOT NULL,
    status_id text NOT NULL,
    type_id text NOT NULL,
    is_cash boolean NOT NULL,
    symbol varchar(15) NOT NULL,
    qty integer NOT NULL,
    bid_price numeric(8, 2) NOT NULL,
    account_id bigint NOT NULL,
    exec_name text NOT NULL,
    -- Only a completed trade has these.
    trade_price numeric(8, 2),
    fee numeric(10, 2),
    commission numeric(10, 2),
    tax numeric(10, 2),
    -- From the lookups.
    status text NOT NULL,
    type text NOT NULL,
    sk_security_id bigint NOT NULL,
    sk_company_id bigint NOT NULL,
    sk_account_id bigint NOT NULL,
    sk_broker_id bigint NOT NULL,
    sk_customer_id bigint NOT NULL
);
