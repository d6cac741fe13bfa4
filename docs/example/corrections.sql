-- The open orders of one recent day are fulfilled.
UPDATE raw.orders SET o_orderstatus = 'F'
WHERE o_orderdate = (SELECT min(o_orderdate) FROM raw.orders WHERE o_orderstatus = 'O');
