-- A shop's daily pipeline. From this folder: silt lake -f daily.sql
-- Run it as often as you like, and again after a crash: each step goes on from its last commit.
SET delta_user_name = 'daily pipeline';

-- Bronze: each row of each file under landing/, once. Rows that do not fit go to bad/.

CREATE TABLE IF NOT EXISTS order_events (
    order_id BIGINT NOT NULL, customer_id BIGINT NOT NULL, day DATE NOT NULL,
    amount DECIMAL(12, 2) NOT NULL, status STRING NOT NULL, changed_at TIMESTAMP_NTZ NOT NULL);
CREATE TABLE IF NOT EXISTS customer_events (
    customer_id BIGINT NOT NULL, email STRING, city STRING, changed_at TIMESTAMP_NTZ NOT NULL);
CREATE TABLE IF NOT EXISTS forgotten (customer_id BIGINT NOT NULL);

COPY INTO order_events FROM 'landing/orders' FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'badRecordsPath' = 'bad/orders');
COPY INTO customer_events FROM 'landing/customers' FILEFORMAT = JSON
FORMAT_OPTIONS ('badRecordsPath' = 'bad/customers');
COPY INTO forgotten FROM 'landing/forget' FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'badRecordsPath' = 'bad/forget');

-- Silver: the latest state of each order. Events may come late, or twice.

CREATE TABLE IF NOT EXISTS orders LIKE order_events
TBLPROPERTIES ('delta.enableChangeDataFeed' = true);

MERGE INTO orders USING (
    SELECT * EXCLUDE (_change_type, _commit_version, _commit_timestamp)
    FROM new_changes('order_events', 'silver') WHERE _change_type = 'insert'
    QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY changed_at DESC) = 1
) AS latest ON orders.order_id = latest.order_id
WHEN MATCHED AND latest.changed_at > orders.changed_at THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *;

-- Silver: a type 2 dimension, with a row for each period of a customer's details. The periods of
-- whoever has news are worked out anew, so a late event splits the period that it falls in.

CREATE TABLE IF NOT EXISTS customers (
    customer_id BIGINT NOT NULL, email STRING, city STRING,
    valid_from TIMESTAMP_NTZ NOT NULL, valid_to TIMESTAMP_NTZ);

MERGE INTO customers USING (
    WITH news AS (
        SELECT customer_id, email, city, changed_at AS valid_from
        FROM new_changes('customer_events', 'dimension') WHERE _change_type = 'insert'
    ), known AS (
        FROM news UNION ALL
        SELECT customer_id, email, city, valid_from FROM customers SEMI JOIN news USING (customer_id)
    ), one_at_a_time AS (
        FROM known
        QUALIFY row_number() OVER (PARTITION BY customer_id, valid_from ORDER BY email, city) = 1
    )
    SELECT *, lead(valid_from) OVER (PARTITION BY customer_id ORDER BY valid_from) AS valid_to
    FROM one_at_a_time
) AS periods ON customers.customer_id = periods.customer_id AND customers.valid_from = periods.valid_from
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *;

-- Gold: each day's sales, as running sums. A changed order takes its old amount out and puts its
-- new one in, so these are right only if each change is counted exactly once.

CREATE TABLE IF NOT EXISTS daily_sales (day DATE NOT NULL, orders BIGINT, revenue DECIMAL(18, 2));

MERGE INTO daily_sales AS sales USING (
    SELECT day, sum(sign) AS orders, sum(sign * amount) AS revenue
    FROM (SELECT *, if(_change_type IN ('insert', 'update_postimage'), 1, -1) AS sign
          FROM new_changes('orders', 'gold') WHERE status <> 'cancelled')
    GROUP BY day
) AS moved ON sales.day = moved.day
WHEN MATCHED AND sales.orders + moved.orders = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET orders = sales.orders + moved.orders, revenue = sales.revenue + moved.revenue
WHEN NOT MATCHED AND moved.orders > 0 THEN INSERT *;

-- Erasure comes after the consumers, since it takes away a table's history. It does not flow
-- downstream, so each table with personal details has its own. Nothing else may be using them.

SET delta_retention_check = false;
ERASE FROM customer_events WHERE customer_id IN (FROM forgotten);
ERASE FROM customers WHERE customer_id IN (FROM forgotten);
RESET delta_retention_check;

-- Upkeep: compacts, vacuums and checkpoints the tables that need it.

MAINTAIN WAREHOUSE;
