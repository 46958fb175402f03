-- What each source sends on a good day. Chance comes from a hash, so every demo tells the same story.
create macro chance(id, salt) as (md5_number_lower(concat(id, '/', salt)) % 1000000) / 1e6;

-- Earlier options are likelier.
create macro pick(id, salt, options) as options[1 + floor(chance(id, salt) ** 1.5 * len(options))::integer];

create macro product(id) as pick(id, 'product', ['espresso', 'filter', 'decaf', 'cold brew', 'capsules']);

create macro ids(prefix, day, usual) as table
select day * 1000 + range as number, concat(prefix, '-', number) as id
from range((usual * (0.92 + day / 400 + 0.1 * chance(day, prefix)))::integer);

-- The shops let a few bad quantities through, and now and then send an order twice.
create macro orders(prefix, day, usual, price) as table
select
    id as order_id,
    product(id) as product,
    if(chance(id, 'typo') < 0.012, 0, pick(id, 'quantity', [1, 2, 3, 4])) as quantity,
    (greatest(quantity, 1) * price * (0.7 + 0.6 * chance(id, 'price')))::decimal(12, 2) as amount,
    if(chance(id, 'coupon') < 0.8, pick(id, 'code', ['WELCOME', 'REFILL', 'FRIEND']), null) as coupon,
    concat('buyer', number, '@example.com') as buyer_email
from ids(prefix, day, usual), range(2) as copies (copy)
where copy = 0 or chance(id, 'twice') < 0.004
order by number;

create macro orders_mx(day) as table from orders('MX', day, 600, 240);

create macro orders_es(day) as table from orders('ES', day, 420, 12);

create macro deals(day) as table
select
    number as deal_id,
    pick(id, 'segment', ['cafe', 'office', 'hotel']) as segment,
    pick(id, 'status', ['won', 'open', 'lost']) as status,
    5 + (chance(id, 'kilos') * 120)::integer as kilos
from ids('D', day, 150);

create macro shipments(day) as table
select
    id as shipment_id,
    pick(id, 'service', ['ground', 'express', 'overnight']) as service,
    round(0.3 + chance(id, 'weight') * 6, 2) as weight_kg,
    if(chance(id, 'scan') < 0.96, pick(id, 'days', [2, 3, 1, 4, 5]), null) as transit_days
from ids('S', day, 340);

create macro stock(day) as table
select concat('B-', 100 + range) as bin_id, product(bin_id) as product, (chance(bin_id, day) * 80)::integer as bags
from range(240);

create macro tickets(day) as table
select
    id as ticket_id,
    pick(id, 'topic', ['delivery', 'billing', 'quality', 'account']) as topic,
    pick(id, 'priority', ['normal', 'low', 'high']) as priority,
    2 + (chance(id, 'wait') * 90)::integer as minutes_waited
from ids('T', day, 120);

create macro invoices(day) as table
select
    id as invoice_id,
    pick(id, 'terms', ['net 30', 'net 60', 'prepaid']) as terms,
    (80 + chance(id, 'total') * 1900)::decimal(12, 2) as net_total
from ids('I', day, 110);

create macro rates(day) as table
select currency, round(usual * (0.99 + 0.02 * chance(day, currency)), 4) as per_usd
from (values ('MXN', 18.2), ('EUR', 0.92), ('BRL', 5.4), ('COP', 4100)) as usuals (currency, usual);
