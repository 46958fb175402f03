with nodes as (
    select listed.*
    from (
        values
        {%- for bronze_schema, bronze_table, name, node_type, step_count in grifo.bronze_dependents() %}
            (
                {{ grifo.text(bronze_schema) }}, {{ grifo.text(bronze_table) }},
                {{ grifo.text(name) }}, {{ grifo.text(node_type) }}, {{ step_count }}
            ),
        {%- endfor %}
        -- A list of values cannot be empty. This row joins no entity.
        ('', '', '', '', 0)
    ) as listed (bronze_schema, bronze_table, node_name, node_type, step_count)
)

select
    cast(bronze_schema as varchar(512)) as bronze_schema,
    cast(bronze_table as varchar(512)) as bronze_table,
    cast(node_name as varchar(512)) as node_name,
    cast(node_type as varchar(256)) as node_type,
    min(step_count) as step_count
from nodes
group by bronze_schema, bronze_table, node_name, node_type
