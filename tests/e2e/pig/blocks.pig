-- Nested blocks: FILTER, DISTINCT, ORDER, LIMIT, FOREACH and assignments.
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
by_customer = GROUP orders BY customer;
habits = FOREACH by_customer {
    large = FILTER orders BY quantity >= 3;
    items = DISTINCT orders.item;
    amounts = FOREACH orders GENERATE quantity * price AS amount;
    spent = SUM(amounts.amount);
    GENERATE group, COUNT(large), COUNT(items), COUNT_STAR(items), spent, spent / COUNT(orders);
};
STORE habits INTO 'out/habits';
by_item = GROUP orders BY item;
dearest = FOREACH by_item {
    sorted = ORDER orders BY price DESC, id;
    first = LIMIT sorted 2;
    GENERATE group AS item, first, COUNT(orders) AS n;
}
listed = FOREACH dearest GENERATE item, FLATTEN(first.(id, price)), n;
STORE listed INTO 'out/listed';
