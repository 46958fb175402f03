-- A batch can be retracted and released again, each time with a new `publish_seq`.
with publications as (
    select
        batch_id,
        count(distinct publish_seq) as publication_count
    from {{ ref('stg_control__publications') }}
    group by batch_id
),

retractions as (
    select
        batch_id,
        count(*) as retraction_count
    from {{ ref('stg_control__corrections') }}
    where action = 'retract'
    group by batch_id
)

select publications.batch_id
from publications
left join retractions on publications.batch_id = retractions.batch_id
where publications.publication_count > coalesce(retractions.retraction_count, 0)
