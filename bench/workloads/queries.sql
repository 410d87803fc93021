-- SPDX-License-Identifier: MIT
-- Inserts, an index, a join, grouping and updates, on as many orders as the table "size" says.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER, note TEXT);
CREATE TABLE customers(id INTEGER PRIMARY KEY, region TEXT);
WITH RECURSIVE random(i, x) AS (
	SELECT 1, 1 UNION ALL
	SELECT i + 1, (x * 1103515245 + 12345) % 2147483648 FROM random, size WHERE i < size.orders)
INSERT INTO orders SELECT i, x / 7 % 5000, x / 11 % 1000, printf('order %x', x) FROM random;
INSERT INTO customers SELECT DISTINCT customer, 'region ' || (customer % 37) FROM orders;
CREATE INDEX by_customer ON orders(customer, amount);
SELECT region, count(*), sum(amount) FROM orders JOIN customers ON customers.id = customer
	GROUP BY region ORDER BY 3 DESC LIMIT 3;
UPDATE orders SET amount = amount + 1 WHERE note LIKE '%a%b%';
DELETE FROM orders WHERE amount % 10 = 0;
SELECT count(DISTINCT substr(note, 1, 10)), max(amount) FROM orders;
