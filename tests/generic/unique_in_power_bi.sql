{# Power BI ignores case and trailing spaces, and fails every query of a relationship whose one side has a key twice. #}
{% test unique_in_power_bi(model, column_name) %}
select count(*) as copies
from {{ model }}
group by lower(rtrim({{ column_name }}))
having count(*) > 1
{% endtest %}
