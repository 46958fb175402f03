-- A name can be given up and taken again, so a rename concerns only the rows between `named_at` and `renamed_at`.
with renames as (
    select
        {{ grifo.entity_key('previous_entity_id') }} as previous_key,
        entity_id,
        event_at
    from {{ ref('stg_control__corrections') }}
    where action = 'rename' and batch_id is null
),

followed_1 as (
    select
        renames.previous_key,
        renames.event_at as renamed_at,
        renames.entity_id as current_entity_id,
        min(later.event_at) as next_at
    from renames
    left join renames as later
        on {{ grifo.entity_key('renames.entity_id') }} = later.previous_key and renames.event_at < later.event_at
    group by renames.previous_key, renames.event_at, renames.entity_id
),

-- Fabric has no recursive CTE. Each step doubles the number of renames in a row that are followed.
{%- for count in [1, 2, 4] %}
    followed_{{ 2 * count }} as (
        select
            earlier.previous_key,
            earlier.renamed_at,
            coalesce(later.current_entity_id, earlier.current_entity_id) as current_entity_id,
            later.next_at
        from followed_{{ count }} as earlier
        left join followed_{{ count }} as later
            on
                {{ grifo.entity_key('earlier.current_entity_id') }} = later.previous_key
                and earlier.next_at = later.renamed_at
    ),
{%- endfor %}

periods as (
    select
        previous_key,
        coalesce(lag(renamed_at) over (partition by previous_key order by renamed_at), '1900-01-01') as named_at,
        renamed_at,
        current_entity_id
    from followed_8
)

select * from periods
