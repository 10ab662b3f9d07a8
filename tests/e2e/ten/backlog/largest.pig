-- Written for any feed of this shape.
feed = LOAD 'feed' AS (order_id:int, buyer:chararray, land:chararray, item:chararray, pieces:int);
abroad = FILTER feed BY land == 'DE' OR land == 'FR';
brief = FOREACH abroad GENERATE order_id, buyer, pieces;
ranked = ORDER brief BY pieces DESC, order_id;
largest = LIMIT ranked 20;
STORE largest INTO 'largest';
