{# Text as one word of a POSIX shell, in quotes only where it needs them. #}
{% macro shell_word(text) -%}
    {%- set plain = 'abcdefghijklmnopqrstuvwxyz0123456789_.-' -%}
    case
        when concat(replace(translate(lower({{ text }}), '{{ plain }}', '{{ "a" * plain | length }}'), 'a', ''), '.') = '.'
            then {{ text }}
        else concat('''', replace({{ text }}, '''', '''"''"'''), '''')
    end
{%- endmacro %}


{# A command of the seed grifo_remedies, with its entity and its environment. #}
{% macro whole_command(command, entity_id, environment) -%}
    concat(
        replace({{ command }}, '{entity}', coalesce({{ grifo.shell_word(entity_id) }}, '')),
        case when {{ environment }} <> '' then concat(' --env ', {{ grifo.shell_word(environment) }}) end
    )
{%- endmacro %}


{# Only at run time: dbt parses the project again whenever a variable that it saw while parsing changes. #}
{% macro run_variable(name) %}
    {{- return(env_var(name, '') if execute else '') -}}
{% endmacro %}
