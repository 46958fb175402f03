{# True for text that looks like an e-mail, IP or street address, a phone number, a card number or an IBAN. #}
{% macro looks_personal(text) %}
    {{- return(adapter.dispatch('looks_personal', 'grifo')(text)) -}}
{% endmacro %}

{% macro default__looks_personal(text) %}
    {%- set patterns = [
        '\\S@\\S+\\.[^\\s\\d]',
        '^\\d{1,3}(\\.\\d{1,3}){3}$',
        '^\\d+\\w?,? (\\S+ )+(?i:street|st|avenue|ave|road|rd|lane|drive|boulevard|blvd)\\b',
        '\\+\\d([ .()-]*\\d){7}',
        '\\b\\d([ .()-]*\\d){8,}\\b',
        '\\b[A-Z]{2}\\d{2} ?[A-Z0-9]{4}( ?\\d){5}( ?[A-Z0-9]){2}',
    ] -%}
    regexp_matches({{ text }}, '{{ patterns | join("|") }}')
{%- endmacro %}

{# Regular expressions are a preview on Fabric, so these are LIKE patterns, on the text without its separators. #}
{% macro fabric__looks_personal(text) %}
    {%- set digit = '[0-9]' -%}
    {%- set compact = "concat(' ', replace(translate(" ~ text ~ ", '.()-', '    '), ' ', ''), ' ')" -%}
    (
        {{ text }} like '%_@_%.[A-Za-z]%'
        or {{ text }} like '%{{ digit }}.{{ digit }}%.{{ digit }}%.{{ digit }}%' and {{ text }} not like '%[^0-9.]%'
        {%- for word in ['street', 'st', 'avenue', 'ave', 'road', 'rd', 'lane', 'drive', 'boulevard', 'blvd'] %}
        or concat(lower({{ text }}), ' ') like '{{ digit }}% % {{ word }}[ ,.]%'
        {%- endfor %}
        or {{ compact }} like '%+{{ digit * 8 }}%'
        or {{ compact }} like '%[^0-9A-Za-z_]{{ digit * 9 }}%' and {{ text }} like '%[^0-9a-f]%'
        or {{ compact }} like ' {{ digit * 9 }}%' and {{ text }} not like '%[^0-9]%'
        or {{ compact }} like '%[A-Z][A-Z]{{ digit * 2 }}{{ "[A-Z0-9]" * 4 }}{{ digit * 5 }}[A-Z0-9][A-Z0-9]%'
    )
{%- endmacro %}
