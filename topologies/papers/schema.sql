-- Readers do not hold up the load, and a batch is on disk before it is acknowledged.
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;

CREATE TABLE IF NOT EXISTS triples (
    paper TEXT NOT NULL,
    graph TEXT NOT NULL,
    subject TEXT NOT NULL,
    predicate TEXT NOT NULL,
    object TEXT NOT NULL,
    datatype TEXT
);
CREATE INDEX IF NOT EXISTS triples_by_owner ON triples (paper, graph);

CREATE VIEW IF NOT EXISTS papers AS
SELECT paper AS id,
       max(object) FILTER (WHERE predicate LIKE '%/identifier') AS code,
       max(object) FILTER (WHERE predicate LIKE '%/title') AS title,
       max(object) FILTER (WHERE predicate LIKE '%/kind') AS kind,
       group_concat(object, ', ') FILTER (WHERE predicate LIKE '%/energyGeV') AS gev,
       group_concat(object, ', ') FILTER (WHERE predicate LIKE '%/subject') AS subjects,
       count(*) FILTER (WHERE predicate LIKE '%/references') AS notes
FROM triples
WHERE subject LIKE 'http://example.org/paper/%'
GROUP BY paper;
