returned = LOAD 'incoming.txt' USING PigStorage('|')
    AS (order_id:long, reason:chararray, refund:long, clerk:chararray, net:long);
costly = FILTER returned BY refund >= 6000;
by_reason = GROUP costly BY reason;
reasons = FOREACH by_reason {
    orders = DISTINCT costly.order_id;
    GENERATE group AS reason, COUNT(orders) AS orders, SUM(costly.net) AS net;
};
STORE reasons INTO 'reasons';
