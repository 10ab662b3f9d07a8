-- The functions of times and of numbers.
orders = LOAD 'data/orders.tsv'
    AS (id:long, customer:int, item:chararray, quantity:int, price:double, day:chararray);
SET pig.datetime.default.tz 'UTC';
known = FILTER orders BY day IS NOT NULL;
times = FOREACH known GENERATE id, price, ToDate(day, 'yyyy-MM-dd') AS at;
parts = FOREACH times GENERATE id, at, GetYear(at), GetMonth(at), GetWeek(at),
    ToString(AddDuration(at, 'P1M'), 'd MMM yyyy \'at\' HH:mm'), ToUnixTime(at),
    DaysBetween(at, ToDate('2024-02-01T12:00:00Z'));
STORE parts INTO 'out/parts';
numbers = FOREACH times GENERATE ROUND(-price), ROUND_TO(price, 1), CEIL(price), FLOOR(price),
    ABS(id - 13), SQRT(price * price);
STORE numbers INTO 'out/numbers';
