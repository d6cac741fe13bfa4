-- Fourteen reports that a shop might keep, over the orders and customers of orders.sql.
CREATE SCHEMA shape;

CREATE VIEW shape.by_status AS SELECT status, count(*), sum(amount), avg(amount) FROM orders GROUP BY 1;
CREATE VIEW shape.grand_total AS SELECT count(*), sum(amount) FILTER (WHERE status = 'paid') FROM orders;
CREATE VIEW shape.by_day AS SELECT created_at::date AS day, count(*), sum(amount) FROM orders GROUP BY 1;
CREATE VIEW shape.by_customer AS SELECT customer_id, count(*), sum(amount) FROM orders GROUP BY 1;
CREATE VIEW shape.extremes AS SELECT status, min(created_at), max(amount) FROM orders GROUP BY 1;
CREATE VIEW shape.daily_buyers AS SELECT created_at::date AS day, count(DISTINCT customer_id) FROM orders GROUP BY 1;

CREATE VIEW shape.by_dimension AS
SELECT right(c.name, 1) AS region, sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1;

CREATE VIEW shape.joined AS
SELECT o.id, c.name, o.status, o.amount FROM orders o LEFT JOIN customers c ON c.id = o.customer_id;

CREATE VIEW shape.never_paid AS
SELECT id, name FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE customer_id = c.id AND status = 'paid');

CREATE VIEW shape.last_seen AS
SELECT id, (SELECT max(created_at) FROM orders WHERE customer_id = c.id) FROM customers c;

CREATE VIEW shape.latest_order AS
SELECT DISTINCT ON (customer_id) customer_id, id, amount FROM orders ORDER BY customer_id, id DESC;

CREATE VIEW shape.big_spenders AS SELECT customer_id, sum(amount) FROM orders GROUP BY 1 HAVING sum(amount) > 5000;
CREATE VIEW shape.top_ten AS SELECT customer_id, sum(amount) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

CREATE VIEW shape.running_total AS
SELECT created_at::date AS day, sum(sum(amount)) OVER (ORDER BY created_at::date) FROM orders GROUP BY 1;
