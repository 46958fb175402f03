{# The statements that give `table` the rows of `staged`, and take that away. `existing` is none for a new table. #}
{% macro replace_sql(existing, table, staged) %}
    {{ return(adapter.dispatch('replace_sql', 'grifo')(existing, table, staged)) }}
{% endmacro %}

{% macro default__replace_sql(existing, table, staged) %}
    {% set drop = ['drop ' ~ existing.type ~ ' ' ~ table] if existing else [] %}
    {{ return(drop + ['alter table ' ~ staged ~ ' rename to ' ~ adapter.quote(table.identifier)]) }}
{% endmacro %}

{# Grants and row security end with a table, so it stays for as long as its columns do. #}
{% macro fabric__replace_sql(existing, table, staged) %}
    {% if existing and existing.is_table and grifo.table_shape(table) == grifo.table_shape(staged) %}
        {{ return(['truncate table ' ~ table, 'insert into ' ~ table ~ ' select * from ' ~ staged, 'drop table ' ~ staged]) }}
    {% endif %}
    {% set drop = ['drop ' ~ existing.type ~ ' ' ~ table] if existing else [] %}
    {{ return(drop + ["EXEC sp_rename '" ~ staged.schema ~ '.' ~ staged.identifier ~ "', '" ~ table.identifier ~ "'"]) }}
{% endmacro %}


{% macro table_shape(table) %}
    {% set shape = [] %}
    {% for column in adapter.get_columns_in_relation(table) %}
        {% do shape.append((column.name, column.data_type, column.is_nullable)) %}
    {% endfor %}
    {{ return(shape) }}
{% endmacro %}
