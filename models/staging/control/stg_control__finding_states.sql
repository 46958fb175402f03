-- The reason and the actor are free text, so they stay behind.
select
    record_id,
    finding_id,
    incident_id,
    outcome,
    closed_by,
    event_at,
    version_number,
    load_date_utc
from {{ grifo.first_copies(source('control', 'finding_states')) }}
