{# dbt's cross-database macros, where DuckDB's spelling is not the default. #}

{% macro silt__current_timestamp() -%} now() {%- endmacro %}

{% macro silt__snapshot_get_time() -%} timezone('UTC', now()) {%- endmacro %}

{% macro silt__snapshot_string_as_time(timestamp) -%}
  cast({{ adapter.text(timestamp) }} as timestamp)
{%- endmacro %}

{% macro silt__dateadd(datepart, interval, from_date_or_timestamp) -%}
  (({{ from_date_or_timestamp }}) + cast({{ interval }} as bigint) * interval '1 {{ datepart }}')
{%- endmacro %}

{# Counts the boundaries that are crossed. dbt's weeks start on Sunday. #}
{% macro silt__datediff(first_date, second_date, datepart) -%}
  {%- if datepart | lower == "week" -%}
    (date_diff('day', date_trunc('week', cast({{ first_date }} as date) + 1),
                      date_trunc('week', cast({{ second_date }} as date) + 1)) // 7)
  {%- else -%}
    date_diff('{{ datepart }}', cast({{ first_date }} as timestamp), cast({{ second_date }} as timestamp))
  {%- endif -%}
{%- endmacro %}

{% macro silt__safe_cast(field, type) -%} try_cast({{ field }} as {{ type }}) {%- endmacro %}

{% macro silt__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  array_to_string(
    list({{ measure }} {{ order_by_clause or "" }}) filter (where ({{ measure }}) is not null)
    {%- if limit_num %}[:{{ limit_num }}]{% endif %}, {{ delimiter_text }})
{%- endmacro %}

{% macro silt__array_construct(inputs, data_type) -%}
  cast([{{ inputs | join(", ") }}] as {{ data_type }}[])
{%- endmacro %}
