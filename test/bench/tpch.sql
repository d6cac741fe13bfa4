-- Tables, changes and 22 queries that are modelled on TPC-H. This is not that benchmark: the data
-- and the text are this project's own, and the figures cannot be compared with published ones.
CREATE SCHEMA shape;

CREATE TABLE region (r_id int PRIMARY KEY, r_name text);
CREATE TABLE nation (n_id int PRIMARY KEY, n_name text, n_region int);
CREATE TABLE supplier (s_id int PRIMARY KEY, s_name text, s_nation int, s_balance numeric(12, 2), s_note text);
CREATE TABLE customer (c_id int PRIMARY KEY, c_name text, c_nation int, c_phone text, c_balance numeric(12, 2),
                       c_segment text, c_note text);
CREATE TABLE part (p_id int PRIMARY KEY, p_name text, p_brand text, p_type text, p_size int, p_box text);
CREATE TABLE stock (k_part int, k_supplier int, k_quantity int, k_cost numeric(12, 2), k_note text,
                    PRIMARY KEY (k_part, k_supplier));
CREATE TABLE orders (o_id int PRIMARY KEY, o_customer int, o_status text, o_total numeric(12, 2), o_date date,
                     o_priority int, o_note text);
CREATE TABLE line (l_order int, l_number int, l_part int, l_supplier int, l_quantity numeric(12, 2),
                   l_price numeric(12, 2), l_discount numeric(12, 2), l_tax numeric(12, 2), l_returned text,
                   l_status text, l_shipped date, l_promised date, l_received date, l_mode text, l_note text,
                   PRIMARY KEY (l_order, l_number));

CREATE FUNCTION bench.supplier_of(part int, choice int, suppliers int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (part + choice * (suppliers / 4)) % suppliers;

-- A third of the customers have no orders.
CREATE PROCEDURE bench.add_orders(first_id int, last_id int) LANGUAGE plpgsql AS $$
DECLARE
    customers int := (SELECT count(*) FROM customer);
    parts int := (SELECT count(*) FROM part);
    suppliers int := (SELECT count(*) FROM supplier);
BEGIN
    INSERT INTO orders
    SELECT id, 3 * bench.pick(id, 1, customers / 3) + bench.pick(id, 2, 2), CASE WHEN day < 1250 THEN 'F' ELSE 'O' END,
           1000 + bench.pick(id, 4, 40000000) * 0.01, date '1992-01-01' + day, 1 + bench.pick(id, 5, 5),
           CASE bench.pick(id, 6, 90) WHEN 0 THEN 'special wrapping, see requests ' ELSE '' END || md5(id::text)
    FROM generate_series(first_id, last_id) id, bench.pick(id, 3, 2400) day;

    INSERT INTO line
    SELECT o_id, number, part, bench.supplier_of(part, bench.pick(id, 9, 4), suppliers), quantity,
           quantity * (900 + part % 20000 * 0.05), bench.pick(id, 10, 11) * 0.01, bench.pick(id, 11, 9) * 0.01,
           CASE WHEN shipped > '1995-06-01' THEN 'N' WHEN bench.pick(id, 12, 2) = 0 THEN 'R' ELSE 'A' END,
           CASE WHEN shipped > '1995-06-17' THEN 'O' ELSE 'F' END,
           shipped, o_date + 30 + bench.pick(id, 13, 61), shipped + 1 + bench.pick(id, 14, 30),
           ('{air,fast air,rail,sea,road,mail,pickup}'::text[])[1 + bench.pick(id, 15, 7)], md5(id::text)
    FROM (SELECT o_id, o_date, generate_series(1, 1 + bench.pick(o_id, 7, 7)) AS number
          FROM orders WHERE o_id >= first_id) numbered,
         LATERAL (SELECT 8 * o_id + number) ids (id),
         LATERAL (SELECT bench.pick(id, 8, parts), 1 + bench.pick(id, 16, 50), o_date + 1 + bench.pick(id, 17, 121))
             drawn (part, quantity, shipped);
END $$;

-- Scale 1 has 1,500,000 orders. Every foreign key gets an index.
CREATE PROCEDURE bench.load_tpch(scale numeric) LANGUAGE plpgsql AS $$
DECLARE
    suppliers int := greatest(10000 * scale, 8);
BEGIN
    INSERT INTO region SELECT id, 'region ' || id FROM generate_series(0, 4) id;
    INSERT INTO nation SELECT id, 'nation ' || id, id % 5 FROM generate_series(0, 24) id;
    INSERT INTO supplier
    SELECT id, 'supplier ' || id, bench.pick(id, 20, 25), bench.pick(id, 21, 1100000) * 0.01 - 1000,
           CASE bench.pick(id, 22, 500) WHEN 0 THEN 'many complaints ' ELSE '' END || md5(id::text)
    FROM generate_series(0, suppliers - 1) id;
    INSERT INTO customer
    SELECT id, 'customer ' || id, nation, 10 + nation || '-' || bench.pick(id, 24, 99999999),
           bench.pick(id, 25, 1100000) * 0.01 - 1000, 'segment ' || bench.pick(id, 26, 5), repeat(md5(id::text), 2)
    FROM generate_series(0, 15 * suppliers - 1) id, bench.pick(id, 23, 25) nation;
    INSERT INTO part
    SELECT id, format('hue%s shade%s part', bench.pick(id, 27, 92), bench.pick(id, 28, 18)), 'brand ' || bench.pick(id, 29, 25),
           format('grade%s finish%s metal%s', bench.pick(id, 30, 6), bench.pick(id, 31, 5), bench.pick(id, 32, 5)),
           1 + bench.pick(id, 33, 50), 'box ' || bench.pick(id, 34, 40)
    FROM generate_series(0, 20 * suppliers - 1) id;
    INSERT INTO stock
    SELECT p_id, bench.supplier_of(p_id, choice, suppliers), 1 + bench.pick(4 * p_id + choice, 35, 9999),
           1 + bench.pick(4 * p_id + choice, 36, 99900) * 0.01, repeat(md5(p_id::text), 3)
    FROM part, generate_series(0, 3) choice;
    CALL bench.add_orders(1, (1500000 * scale)::int);

    CREATE INDEX ON supplier (s_nation);
    CREATE INDEX ON customer (c_nation);
    CREATE INDEX ON stock (k_supplier);
    CREATE INDEX ON orders (o_customer);
    CREATE INDEX ON line (l_part, l_supplier);
    CREATE INDEX ON line (l_supplier);
    ANALYZE;
END $$;

-- One order in 1,000, of any age: 40% are new, 40% go and 20% have their lines amended.
-- One customer and one stock level in 1,000 change too.
CREATE PROCEDURE bench.change_tpch() LANGUAGE plpgsql AS $$
DECLARE
    last_id int := (SELECT max(o_id) FROM orders);
    fifth int := greatest((SELECT count(*) FROM orders) / 5000, 1);
    chosen int[] := ARRAY(SELECT o_id FROM orders ORDER BY hashint4extended(o_id, last_id) LIMIT 3 * fifth);
BEGIN
    UPDATE line SET l_quantity = l_quantity + 1, l_price = l_price + 900, l_received = l_received + 1
    WHERE l_order = ANY (chosen[:fifth]);
    DELETE FROM line WHERE l_order = ANY (chosen[fifth + 1:]);
    DELETE FROM orders WHERE o_id = ANY (chosen[fifth + 1:]);
    CALL bench.add_orders(last_id + 1, last_id + 2 * fifth);
    UPDATE customer SET c_balance = c_balance + 1 WHERE bench.pick(c_id, last_id, 1000) = 0;
    UPDATE stock SET k_quantity = k_quantity + 1 WHERE bench.pick(k_part + 1000000::bigint * k_supplier, last_id, 1000) = 0;
END $$;

CREATE VIEW shape.q01_pricing AS
SELECT l_returned, l_status, sum(l_quantity) AS quantity, sum(l_price) AS gross, sum(l_price * (1 - l_discount)) AS net,
       sum(l_price * (1 - l_discount) * (1 + l_tax)) AS charged, avg(l_quantity) AS mean_quantity,
       avg(l_price) AS mean_price, avg(l_discount) AS mean_discount, count(*) AS lines
FROM line WHERE l_shipped <= '1998-09-02' GROUP BY 1, 2;

CREATE VIEW shape.q02_cheapest_supplier AS
SELECT s_balance, s_name, n_name, p_id, s_note
FROM part JOIN stock ON k_part = p_id JOIN supplier ON s_id = k_supplier JOIN nation ON n_id = s_nation
JOIN region ON r_id = n_region
WHERE p_size = 15 AND p_type LIKE '%metal2' AND r_name = 'region 3'
  AND k_cost = (SELECT min(k_cost) FROM stock JOIN supplier ON s_id = k_supplier JOIN nation ON n_id = s_nation
                JOIN region ON r_id = n_region WHERE k_part = p_id AND r_name = 'region 3')
ORDER BY s_balance DESC, n_name, s_name, p_id LIMIT 100;

CREATE VIEW shape.q03_unshipped AS
SELECT l_order, sum(l_price * (1 - l_discount)) AS revenue, o_date, o_priority
FROM customer JOIN orders ON o_customer = c_id JOIN line ON l_order = o_id
WHERE c_segment = 'segment 1' AND o_date < '1995-03-15' AND l_shipped > '1995-03-15'
GROUP BY l_order, o_date, o_priority ORDER BY revenue DESC, o_date, l_order LIMIT 10;

CREATE VIEW shape.q04_late_orders AS
SELECT o_priority, count(*) FROM orders
WHERE o_date >= '1993-07-01' AND o_date < '1993-10-01'
  AND EXISTS (SELECT FROM line WHERE l_order = o_id AND l_promised < l_received)
GROUP BY 1;

CREATE VIEW shape.q05_local_revenue AS
SELECT n_name, sum(l_price * (1 - l_discount)) AS revenue
FROM customer JOIN orders ON o_customer = c_id JOIN line ON l_order = o_id
JOIN supplier ON s_id = l_supplier AND s_nation = c_nation JOIN nation ON n_id = s_nation JOIN region ON r_id = n_region
WHERE r_name = 'region 2' AND o_date >= '1994-01-01' AND o_date < '1995-01-01' GROUP BY 1;

CREATE VIEW shape.q06_discounts AS
SELECT sum(l_price * l_discount) AS given FROM line
WHERE l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24;

CREATE VIEW shape.q07_trade AS
SELECT seller.n_name AS seller, buyer.n_name AS buyer, extract(year FROM l_shipped) AS year,
       sum(l_price * (1 - l_discount)) AS revenue
FROM supplier JOIN line ON l_supplier = s_id JOIN orders ON o_id = l_order JOIN customer ON c_id = o_customer
JOIN nation seller ON seller.n_id = s_nation JOIN nation buyer ON buyer.n_id = c_nation
WHERE (seller.n_name = 'nation 6' AND buyer.n_name = 'nation 7' OR seller.n_name = 'nation 7' AND buyer.n_name = 'nation 6')
  AND l_shipped BETWEEN '1995-01-01' AND '1996-12-31'
GROUP BY 1, 2, 3;

CREATE VIEW shape.q08_market_share AS
SELECT year, sum(CASE seller WHEN 'nation 1' THEN volume ELSE 0 END) / sum(volume) AS share
FROM (SELECT extract(year FROM o_date) AS year, l_price * (1 - l_discount) AS volume, seller.n_name AS seller
      FROM part JOIN line ON l_part = p_id JOIN supplier ON s_id = l_supplier JOIN orders ON o_id = l_order
      JOIN customer ON c_id = o_customer JOIN nation buyer ON buyer.n_id = c_nation JOIN region ON r_id = buyer.n_region
      JOIN nation seller ON seller.n_id = s_nation
      WHERE r_name = 'region 1' AND o_date BETWEEN '1995-01-01' AND '1996-12-31' AND p_type = 'grade4 finish0 metal3') sales
GROUP BY 1;

CREATE VIEW shape.q09_profit AS
SELECT n_name, extract(year FROM o_date) AS year, sum(l_price * (1 - l_discount) - k_cost * l_quantity) AS profit
FROM part JOIN line ON l_part = p_id JOIN supplier ON s_id = l_supplier
JOIN stock ON k_supplier = l_supplier AND k_part = l_part JOIN orders ON o_id = l_order JOIN nation ON n_id = s_nation
WHERE p_name LIKE '%shade7 %' GROUP BY 1, 2;

CREATE VIEW shape.q10_returns AS
SELECT c_id, c_name, sum(l_price * (1 - l_discount)) AS lost, c_balance, n_name, c_phone, c_note
FROM customer JOIN orders ON o_customer = c_id JOIN line ON l_order = o_id JOIN nation ON n_id = c_nation
WHERE o_date >= '1993-10-01' AND o_date < '1994-01-01' AND l_returned = 'R'
GROUP BY c_id, c_name, c_balance, c_phone, n_name, c_note ORDER BY lost DESC, c_id LIMIT 20;

CREATE VIEW shape.q11_valuable_stock AS
SELECT k_part, sum(k_cost * k_quantity) AS worth
FROM stock JOIN supplier ON s_id = k_supplier JOIN nation ON n_id = s_nation WHERE n_name = 'nation 7' GROUP BY 1
HAVING sum(k_cost * k_quantity) > (
    SELECT sum(k_cost * k_quantity) / 1000
    FROM stock JOIN supplier ON s_id = k_supplier JOIN nation ON n_id = s_nation WHERE n_name = 'nation 7');

CREATE VIEW shape.q12_late_by_mode AS
SELECT l_mode, sum(CASE WHEN o_priority <= 2 THEN 1 ELSE 0 END) AS urgent, sum(CASE WHEN o_priority > 2 THEN 1 ELSE 0 END) AS other
FROM orders JOIN line ON l_order = o_id
WHERE l_mode IN ('mail', 'sea') AND l_promised < l_received AND l_shipped < l_promised
  AND l_received >= '1994-01-01' AND l_received < '1995-01-01'
GROUP BY 1;

CREATE VIEW shape.q13_order_counts AS
SELECT placed, count(*) AS customers
FROM (SELECT c_id, count(o_id) AS placed
      FROM customer LEFT JOIN orders ON o_customer = c_id AND o_note NOT LIKE '%special%requests%' GROUP BY 1) counts
GROUP BY 1;

CREATE VIEW shape.q14_promotion AS
SELECT 100.00 * sum(CASE WHEN p_type LIKE 'grade5%' THEN l_price * (1 - l_discount) ELSE 0 END)
       / sum(l_price * (1 - l_discount)) AS percent
FROM line JOIN part ON p_id = l_part WHERE l_shipped >= '1995-09-01' AND l_shipped < '1995-10-01';

CREATE VIEW shape.q15_top_supplier AS
WITH sales AS (SELECT l_supplier, sum(l_price * (1 - l_discount)) AS revenue FROM line
               WHERE l_shipped >= '1996-01-01' AND l_shipped < '1996-04-01' GROUP BY 1)
SELECT s_id, s_name, revenue FROM supplier JOIN sales ON l_supplier = s_id WHERE revenue = (SELECT max(revenue) FROM sales);

CREATE VIEW shape.q16_supplier_counts AS
SELECT p_brand, p_type, p_size, count(DISTINCT k_supplier) AS suppliers FROM stock JOIN part ON p_id = k_part
WHERE p_brand <> 'brand 19' AND p_type NOT LIKE 'grade2 finish3%' AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
  AND k_supplier NOT IN (SELECT s_id FROM supplier WHERE s_note LIKE '%complaints%')
GROUP BY 1, 2, 3;

CREATE VIEW shape.q17_small_orders AS
SELECT sum(l_price) / 7.0 AS yearly FROM line JOIN part ON p_id = l_part
WHERE p_brand = 'brand 7' AND p_box = 'box 11' AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM line WHERE l_part = p_id);

CREATE VIEW shape.q18_large_orders AS
SELECT c_name, c_id, o_id, o_date, o_total, sum(l_quantity) AS quantity
FROM customer JOIN orders ON o_customer = c_id JOIN line ON l_order = o_id
WHERE o_id IN (SELECT l_order FROM line GROUP BY 1 HAVING sum(l_quantity) > 300)
GROUP BY 1, 2, 3, 4, 5 ORDER BY o_total DESC, o_id LIMIT 100;

CREATE VIEW shape.q19_three_offers AS
SELECT sum(l_price * (1 - l_discount)) AS revenue FROM line JOIN part ON p_id = l_part
WHERE l_mode IN ('air', 'fast air') AND (
    p_brand = 'brand 1' AND p_box LIKE 'box _' AND l_quantity BETWEEN 1 AND 11 AND p_size <= 5 OR
    p_brand = 'brand 7' AND p_box LIKE 'box 1_' AND l_quantity BETWEEN 10 AND 20 AND p_size <= 10 OR
    p_brand = 'brand 13' AND p_box LIKE 'box 2_' AND l_quantity BETWEEN 20 AND 30 AND p_size <= 15);

CREATE VIEW shape.q20_excess_stock AS
SELECT s_name, s_note FROM supplier JOIN nation ON n_id = s_nation
WHERE n_name = 'nation 3' AND s_id IN (
    SELECT k_supplier FROM stock
    WHERE k_part IN (SELECT p_id FROM part WHERE p_name LIKE 'hue31 %')
      AND k_quantity > (SELECT 0.5 * sum(l_quantity) FROM line
                        WHERE l_part = k_part AND l_supplier = k_supplier AND l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01'));

CREATE VIEW shape.q21_kept_waiting AS
SELECT s_name, count(*) AS delays
FROM supplier JOIN line late ON late.l_supplier = s_id JOIN orders ON o_id = late.l_order JOIN nation ON n_id = s_nation
WHERE o_status = 'F' AND late.l_received > late.l_promised AND n_name = 'nation 20'
  AND EXISTS (SELECT FROM line WHERE l_order = late.l_order AND l_supplier <> late.l_supplier)
  AND NOT EXISTS (SELECT FROM line WHERE l_order = late.l_order AND l_supplier <> late.l_supplier AND l_received > l_promised)
GROUP BY 1 ORDER BY delays DESC, s_name LIMIT 100;

CREATE VIEW shape.q22_idle_customers AS
SELECT left(c_phone, 2) AS country, count(*) AS customers, sum(c_balance) AS balance FROM customer
WHERE left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31')
  AND c_balance > (SELECT avg(c_balance) FROM customer
                   WHERE c_balance > 0 AND left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31'))
  AND NOT EXISTS (SELECT FROM orders WHERE o_customer = c_id)
GROUP BY 1;
