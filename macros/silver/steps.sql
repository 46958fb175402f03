{#
    The pieces of a generated model that are the same for every entity. None asks the lake, and none has a CTE, since
    Fabric cannot nest them.
#}

{# Bronze's rows from the files that count, each with its place in the order. #}
{% macro delivered_rows(bronze) %}
    {%- do grifo.depend_on_lake() -%}
    {%- if execute -%}
        {%- set build = grifo.silver_build() -%}
        {%- set is_stored = build.stored_types is none or build.cursor in build.stored_types -%}
    select
        {%- for column in build.read %}
        {%- if build.stored_types is none or column.name in build.stored_types %}
        bronze.{{ adapter.quote(column.name) }},
        {%- else %}
        cast(null as {{ grifo.engine_type(column.get('type')) }}) as {{ adapter.quote(column.name) }},
        {%- endif %}
        {%- endfor %}
        bronze.{{ grifo.bronze_lineage() | join(', bronze.') }},
        bronze._violations,
        {%- if build.contract.get('parent') %}
        {{ 'bronze.' if build.stored_types is none or '_parent_row' in build.stored_types else "'' as " }}_parent_row,
        {%- endif %}
        {{ grifo.place_columns(build, 'bronze.' ~ (adapter.quote(build.cursor) if build.cursor and is_stored else '_snapshot_date')) }},
        deliveries.age as _age,
        {%- if build.history %}
        {{ grifo.as_utc('deliveries.delivered_at') }} as _delivered_at,
        {{ grifo.as_utc('deliveries.replaced_at') }} as _replaced_at,
        {%- endif %}
        {%- if build.has_deletions %}
        {{ grifo.flag(grifo.is_deletion(build)) }} as _is_deleted
        {%- elif build.history and '_is_deleted' in (build.stored_types or {}) %}
        {{ grifo.flag('deliveries.replaced_at is not null and bronze._is_deleted = 1') }} as _is_deleted
        {%- else %}
        0 as _is_deleted
        {%- endif %}
    from {{ bronze }} as bronze
    inner join ({{ grifo.deliveries_to_read(build) }}) as deliveries on {{ grifo.is_from_delivery('bronze') }}
        {%- if build.get('first_publish_seq') %}
    -- The join already implies this filter. It lets the engine skip Bronze's other files.
    where bronze._publish_seq between {{ build.first_publish_seq }} and {{ build.publish_seq }}
        {{- ' or ' ~ grifo.is_deletion(build) if grifo.reads_old_deletions(build) }}
        {%- endif %}
    {%- endif -%}
{% endmacro %}


{% macro is_deletion(build) -%}
    deliveries.status = 'deletions'
    {{- ' or bronze._is_deleted = 1' if build.stored_types is none or '_is_deleted' in build.stored_types }}
{%- endmacro %}


{# The columns that a model carries from step to step beside the entity's own. #}
{% macro lineage_and_order() %}
    {%- set build = grifo.silver_build() if execute else {} -%}
    {%- set times = ['_delivered_at', '_replaced_at'] if build.get('history') else [] -%}
    {{- (grifo.bronze_lineage() + [
        '_violations', '_cursor', '_cursor_number', '_cursor_time', '_future_batch_seq', '_batch_order', '_file_number',
        '_age', '_is_deleted'
    ] + times + (['_parent_row'] if times and build.contract.get('parent') else [])) | join(', ') -}}
{% endmacro %}


{# A column of the entity as text. With no declared type, it has the one that its source gave it. #}
{% macro column_text(name) %}
    {{- grifo.as_text(adapter.quote(name), grifo.column_type(grifo.silver_build(), name)) if execute -}}
{% endmacro %}


{% macro column_type(build, name) %}
    {% set column = build.contract.columns | selectattr('name', 'eq', name) | first %}
    {{ return(column.get('type') or (build.stored_types or {}).get(name, 'string').partition('(')[0] | lower) }}
{% endmacro %}


{% macro has_any_length(build, name) %}
    {{ return(grifo.column_type(build, name) in ('string', 'json', 'varchar', 'varbinary')) }}
{% endmacro %}


{# True where two rows have one key. Its text is compared as `row_key` does. #}
{% macro has_same_key(names, left, right) %}
    {%- for name in names if execute -%}
        {%- set is_text = grifo.has_any_length(grifo.silver_build(), name) -%}
        {{ ' and ' if not loop.first }}
        {%- for rows in (left, right) -%}
            {%- set value = rows ~ '.' ~ adapter.quote(name) -%}
            {{ grifo.exact_text(value) if is_text else value }}{{ ' is not distinct from ' if loop.first }}
        {%- endfor -%}
    {%- endfor -%}
{% endmacro %}


{# One text for a key of any width, because a merge cannot match on a part that is null. #}
{% macro row_key(names) %}
    {%- set parts = [] -%}
    {%- for name in names if execute -%}
        {%- set column = grifo.silver_build().read | selectattr('name', 'eq', name) | first -%}
        {%- set is_text = column.get('silver') == 'hash' -%}
        {%- set text = grifo.as_text(adapter.quote(name), 'string') if is_text else grifo.column_text(name) -%}
        {%- do parts.append(
            "case when " ~ text ~ " is null then '-' else concat('+', replace(" ~ text ~ ", '|', '||')) end"
        ) -%}
    {%- endfor -%}
    {{- dbt.hash("concat(" ~ parts | join(", '|', ") ~ ", '|')") | trim -}}
{% endmacro %}


{#
    In an incremental build, adds the rows that Silver already has for the keys of `new_rows`, to compete with them.
    A snapshot carries them over into a new table, and a history compares them. Any other build reads no value.
#}
{% macro union_rows_in_silver(new_rows) %}
    {%- set build = grifo.silver_build() if execute else {} -%}
    {%- if build.get('is_incremental') and not build.reads_keys_again -%}
    union all
    select
        {%- for column in build.read %}
        {%- set is_carried = (build.contract.mode == 'snapshot' or build.history) and column.name in build.shown %}
        {{ 'built.' if is_carried else 'null as ' }}{{ adapter.quote(column.name) }},
        {%- endfor %}
        {%- for name in grifo.bronze_lineage() %}
        built.{{ name }},
        {%- endfor %}
        null as _violations,
        {{ grifo.place_columns(build, 'built._cursor') }},
        {{ build.new_batches + 1 }} as _age,
        0 as _is_deleted,
        {%- if build.history %}
        built._valid_from as _delivered_at,
        null as _replaced_at,
        {%- endif %}
        built._key
    from {{ this }} as built
    inner join ({{ grifo.deliveries(build.bronze) }}) as deliveries on {{ grifo.is_from_delivery('built') }}
    where {{ 'built._valid_to is null' if build.history else '1 = 1' }}
        {#- A snapshot also ends the versions of the keys that it lacks. -#}
        {%- if not (build.history and build.contract.mode == 'snapshot') %}
        and built._key in (select {{ new_rows }}._key from {{ new_rows }})
        {%- endif %}
    {%- endif -%}
{% endmacro %}


{#
    A model's closing select. It leaves out the columns in which the audit found personal data, and a reject's cut values.
    An incremental build also gives the deletions, so that the merge can take their keys away.
#}
{% macro select_silver(rows) %}
    {%- if execute -%}
        {%- set build = grifo.silver_build() -%}
select
    {{- '\n    _violations,' if build.is_rejects }}
        {%- if build.marks_answers %}
    cast(_is_answered as {{ grifo.engine_type('boolean') }}) as _is_answered,
        {%- endif %}
        {%- for name in build.shown %}
        {%- set is_cut = build.is_rejects and grifo.has_any_length(build, name) and grifo.may_be_cut(adapter.quote(name)) %}
    {{ 'case when not ' ~ is_cut ~ ' then ' ~ adapter.quote(name) ~ ' end as ' if is_cut }}{{ adapter.quote(name) }},
        {%- endfor %}
    {{ grifo.bronze_lineage() | join(', ') }}
        {%- if build.key and not build.is_rejects %},
    {{ '_key' if build.is_key_shown else 'cast(null as varchar(32))' }} as _key,
    {{ '_cursor' if build.is_cursor_shown else '_snapshot_date' }} as _cursor
        {%- endif %}
        {%- if not build.is_rejects %},
    cast('{{ build.definition_hash }}' as varchar(16)) as _definition
        {%- endif %}
        {%- if build.history %},
    {{ grifo.as_utc('_valid_from') }} as _valid_from,
    {{ grifo.as_utc('_valid_to') }} as _valid_to,
    cast({{ grifo.flag('_valid_to is null') }} as {{ grifo.engine_type('boolean') }}) as _is_current
        {%- endif %}
        {%- if build.is_incremental and (build.history or build.has_deletions) %},
    {{ '_is_void as ' if build.history }}_is_deleted
        {%- endif %}
from {{ rows }}
        {%- if build.history %}
where _is_last = 1{{ ' and _is_void = 0' if not build.is_incremental }}
        {%- elif build.is_incremental and build.contract.mode != 'snapshot' %}
where _publish_seq > {{ build.after_publish_seq }}
        {%- elif build.has_deletions %}
where _is_deleted = 0
        {%- endif %}
    {%- endif -%}
{% endmacro %}


{# A row's place in the order, from its `cursor` and the row of `deliveries` that it is joined to. #}
{% macro place_columns(build, cursor) %}
    {%- set stored_type = (build.stored_types or {}).get(build.cursor, 'varchar') | lower -%}
    {%- set number, time = 'cast(null as int)', 'cast(null as date)' -%}
    {%- if build.cursor and modules.re.search('date|time', stored_type) -%}
        {%- set time = cursor -%}
    {%- elif build.cursor and 'char' not in stored_type -%}
        {%- set number = cursor -%}
    {%- elif build.cursor -%}
        {%- set text = 'cast(' ~ cursor ~ ' as varchar(64))' -%}
        {%- set number = "case deliveries.cursor_kind when 'number' then try_cast(" ~ text ~ ' as decimal(38, 9)) end' -%}
        {%- set time = "case deliveries.cursor_kind when 'time' then " ~ grifo.text_as_moment(text) ~ ' end' -%}
    {%- endif -%}
        {{ cursor }} as _cursor,
        {{ number }} as _cursor_number,
        {{ time }} as _cursor_time,
        case when {{ time }} > deliveries.extracted_at or deliveries.status = 'deletions' or deliveries.is_compared = 1
            then deliveries.batch_seq end as _future_batch_seq,
        deliveries.batch_order as _batch_order,
        deliveries.file_number as _file_number
{%- endmacro %}


{# dbt finds a node's parents while it parses, when the materialization is not reached. #}
{% macro depend_on_lake() %}
    {% do source('control', 'deliveries') %}
    {% do source('control', 'publications') %}
    {% do source('control', 'findings') %}
    {% do source('catalog', 'entities') %}
    {% do source('catalog', 'columns') %}
{% endmacro %}
