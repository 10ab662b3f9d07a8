-- Counts words: TextLoader, TOKENIZE, FLATTEN, and the first few in order.
lines = LOAD 'data/lines.txt' USING TextLoader() AS (line:chararray);
words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
by_word = GROUP words BY word;
counts = FOREACH by_word GENERATE group AS word, COUNT(words) AS n;
ranked = ORDER counts BY n DESC, word;
top = LIMIT ranked 4;
STORE top INTO 'out/sorted_top';
