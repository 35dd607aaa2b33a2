-- Load a CSV file into a new Delta table. That is version 0.
CREATE TABLE readings PARTITIONED BY (gauge) AS FROM 'january.csv';

-- Append another file, then one row: versions 1 and 2.
INSERT INTO readings BY NAME FROM 'february.csv';
INSERT INTO readings VALUES ('2026-02-16', 'Tern Sluice', 64, 8.2);

-- Every commit is in the history.
SELECT version, timestamp, operation, operationMetrics['numOutputRows'] AS rows
FROM (DESCRIBE HISTORY readings);

-- The table as it is now.
SELECT gauge, count(*) AS readings, max(depth_cm) AS deepest
FROM readings GROUP BY gauge ORDER BY gauge;

-- The same question, as of version 0.
SELECT gauge, count(*) AS readings, max(depth_cm) AS deepest
FROM readings VERSION AS OF 0 GROUP BY gauge ORDER BY gauge;

-- What has been added since version 1?
FROM readings EXCEPT FROM readings AT (VERSION => 1);
