-- The control and catalog rows of a made-up year. Each view is named after the table that it fills.
create macro chance(a, b, salt) as (hash(a, b, salt) % 1000000) / 1e6;
create macro id(a, b, salt) as concat('a', left(md5(concat(a, '/', b, '/', salt)), 15));

create view entities as
select
    range as e,
    concat('Domain', e // 50) as domain,
    concat('Source', e // 5) as source,
    concat(domain, '_', source, '_', ['US', 'MX', 'ES', 'BR', 'DE'][1 + e // 5 % 5]) as config_file,
    concat('Entity', e) as entity_name,
    concat(config_file, '.', entity_name) as entity_id,
    now() - to_days(getvariable('days')::integer) as valid_from
from range(getvariable('entities'));

-- One load in a hundred fails, one is held, and one in twenty has a silent change.
create view loads as
select
    e, d, entity_id, config_file, domain, source,
    id(0, d, 'run') as run_id,
    id(e, d, 'batch') as batch_id,
    valid_from + to_days(d::integer + 1) - to_seconds(600 + e) as started_at,
    started_at::date as snapshot_date,
    (50 + 20000 * chance(e, d, 'time'))::bigint as duration_ms,
    started_at + to_milliseconds(duration_ms) as ended_at,
    (1000 * (1 + e) * (1 + chance(e, d, 'rows')))::bigint as row_count,
    chance(e, d, 'luck') as luck,
    case when luck < 0.01 then 'failed' when luck < 0.02 then 'quarantined' else 'published' end as status
from entities, range(getvariable('days')) as days (d);

create view "catalog.entities" as
select
    *, id(e, 0, 'entity') as record_id, 'file' as source_type, 'append' as load_mode, 'column_0' as primary_key,
    concat('Team ', e // 20) as data_owner, 'internal' as sensitivity, 1 as version_number,
    129600 as freshness_seconds, true as has_contract, true as is_active
from entities;

create view "catalog.columns" as
select
    id(e, c, 'column') as record_id, entity_id, concat('column_', c, '_', left(record_id, 6)) as column_name,
    upper(column_name) as source_name, 'string' as data_type, if(c = 1, 'PII', 'none') as pii_classification,
    valid_from, 1 as version_number, c + 1 as ordinal_position, true as is_present, true as is_declared,
    c = 0 as is_key, chance(e, c, 'tag') < 0.9 as is_classified
from entities, range(getvariable('columns')) as positions (c);

create view "control.activity_log" as
select
    *, id(e, d, 'load') as record_id, 'bronze' as layer, 'load' as activity, 1 as attempt, row_count as rows_read,
    if(status = 'published', row_count, 0) as rows_landed, if(status = 'failed', 'timeout', null) as error_code,
    if(status = 'failed', 'OPS-LOAD-01', null) as runbook_ref,
    1000 * (1 + e) as expected_rows_min, 2000 * (1 + e) as expected_rows_max
from loads;

create view "control.pipeline_log" as
select
    id(config_file, run_id, 'file') as record_id, run_id, config_file, domain, source,
    replace(arg_min(status, luck), 'published', 'succeeded') as status, min(started_at) as started_at,
    max(ended_at) as ended_at, sum(row_count) as row_count
from loads group by run_id, config_file, domain, source;

create view "control.column_profiles" as
select
    id(batch_id, column_name, 'profile') as record_id, run_id, entity_id, batch_id, column_name, is_key,
    snapshot_date, ended_at as audited_at, 1 as audit_number, row_count, 0 as rescued_count,
    (row_count * 0.1 * chance(batch_id, column_name, 'null'))::bigint as null_count,
    ((row_count - null_count) * (1 - 0.01 * chance(batch_id, column_name, 'twice')))::bigint as distinct_count,
    (row_count * 0.01 * chance(batch_id, column_name, 'invalid'))::bigint as invalid_count
from loads join "catalog.columns" using (entity_id) where status <> 'failed';

create view "control.findings" as
select
    id(e, d, 'finding') as finding_id, run_id, entity_id, batch_id, snapshot_date, ended_at as found_at,
    if(status = 'published', 'distribution_shift', 'volume_out_of_range') as finding_type,
    if(status = 'published', 'volume', 'min_rows') as check_name,
    if(status = 'published', 'warning', 'error') as severity, if(status = 'published', 'silent', null) as drift_class,
    if(status = 'published', 'DQ-SHIFT-01', 'CFG-THRESHOLD-01') as runbook_ref,
    format('The batch has {} rows; expected {} to {}.', row_count, row_count * 2, row_count * 3) as message,
    row_count as observed, row_count * 2 as expected_low, row_count * 3 as expected_high, 1 - luck as confidence
from loads where luck between 0.01 and 0.07;

-- Each finding is closed after two days.
create view "control.finding_states" as
select
    id(finding_id, step, 'state') as record_id, finding_id, step as version_number,
    if(step = 0, id(finding_id, 0, 'incident'), null) as incident_id, if(step = 1, 'expected', null) as outcome,
    if(step = 1, 'person', null) as closed_by, found_at + to_days(2 * step::integer) as event_at
from "control.findings", range(2) as steps (step) where event_at < now();

create view "control.publications" as
select id(e, d, 'publication') as record_id, entity_id, batch_id, d + 1 as publish_seq
from loads where status = 'published';

create view "control.quarantine" as
select
    id(e, d, step) as record_id, run_id, entity_id, batch_id, snapshot_date, row_count,
    ['held', 'released'][step + 1] as status, ended_at + to_days(2 * step::integer) as event_at,
    id(e, d, 'finding') as finding_id
from loads, range(2) as steps (step) where loads.status = 'quarantined' and event_at < now();

create view "control.scheduler_locks" as
select
    id(e, d, step + 2) as record_id, entity_id as lock_key, run_id, d + 1 as lease_number,
    ['acquire', 'release'][step + 1] as event, [started_at, ended_at][step + 1] as event_at
from loads, range(2) as steps (step);

create view "catalog.yaml_changes" as
select
    id(e, d, 'change') as record_id, concat('c', md5(batch_id)) as commit_hash, d as commit_number, config_file,
    entity_id, 'min_rows' as key_path, 'min_rows' as key_name, 'modified' as change_type, ended_at as committed_at,
    id(e, d, 'finding') as finding_id
from loads where status = 'quarantined';
