{# Tables, views and seeds. Each is replaced in place, so that a table's history lasts. #}

{% macro silt_config_list(name) %}
  {% set value = config.get(name) or [] %}
  {% if value is mapping %}
    {% do exceptions.raise_compiler_error(name ~ " must be a column or a list of columns") %}
  {% endif %}
  {{ return([value] if value is string else value) }}
{% endmacro %}

{% macro silt_properties(properties) -%}
  tblproperties (
  {%- for key, value in properties.items() -%}
    {{ adapter.text(key) }} = {{ adapter.text(value) }}{{ ", " if not loop.last }}
  {%- endfor -%}
  )
{%- endmacro %}

{% macro silt_layout() -%}
  {%- for name, clause in [("partition_by", "partitioned by"), ("cluster_by", "cluster by")] -%}
    {%- if silt_config_list(name) %} {{ clause }} ({{ silt_config_list(name) | join(", ") }}){% endif -%}
  {%- endfor -%}
  {%- if config.get("tblproperties") %} {{ silt_properties(config.get("tblproperties")) }}{% endif -%}
{%- endmacro %}

{% macro silt_create_table(temporary, relation, sql) -%}
  {% if temporary %}
    create or replace temporary table {{ relation.include(database=false, schema=false) }} as (
      {{ sql }}
    )
  {% elif (config.get("contract") or {}).enforced %}
    {{ get_assert_columns_equivalent(sql) }}
    create or replace table {{ relation.render() }} {{ get_table_columns_and_constraints() }}
      {{ silt_layout() }};
    insert into {{ relation.render() }} {{ get_select_subquery(sql) }}
  {% else %}
    create or replace table {{ relation.render() }}{{ silt_layout() }} as (
      {{ sql }}
    )
  {% endif %}
{%- endmacro %}

{% macro silt__create_table_as(temporary, relation, sql) -%}
  {{ config.get("sql_header") or "" }}
  {{ silt_create_table(temporary, relation, sql) }}
{%- endmacro %}

{% macro silt__create_view_as(relation, sql) -%}
  {{ config.get("sql_header") or "" }}
  {% if (config.get("contract") or {}).enforced %}{{ get_assert_columns_equivalent(sql) }}{% endif %}
  create or replace persistent view {{ relation.render() }} as
{{ sql | trim }}
{%- endmacro %}

{% macro silt__make_temp_relation(base_relation, suffix) %}
  {% set temp = default__make_temp_relation(base_relation, suffix) %}
  {{ return(temp.include(database=false, schema=false)) }}
{% endmacro %}

{# A view in the way goes only once the query has worked. #}
{% macro silt_build_table(existing, target_relation, sql) %}
  {% if existing is none or not existing.is_view %}
    {{ return(get_create_table_as_sql(false, target_relation, sql)) }}
  {% endif %}
  {% set rows = make_temp_relation(target_relation) %}
  {% do run_query(get_create_table_as_sql(true, rows, sql)) %}
  {% do adapter.drop_relation(existing) %}
  {{ return(silt_create_table(false, target_relation, "select * from " ~ rows)) }}
{% endmacro %}

{% macro silt_start(pre_hooks) %}
  {% do apply_grants(this, config.get("grants"), false) %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
{% endmacro %}

{% macro silt_finish(relation, post_hooks) %}
  {% do persist_docs(relation, model) %}
  {% do run_hooks(post_hooks, inside_transaction=true) %}
  {% do adapter.commit() %}
  {% do run_hooks(post_hooks, inside_transaction=false) %}
  {{ return({"relations": [relation]}) }}
{% endmacro %}

{% materialization table, adapter="silt" %}
  {% set target_relation = this.incorporate(type="table") %}
  {% do silt_start(pre_hooks) %}
  {% set build = silt_build_table(load_cached_relation(this), target_relation, sql) %}
  {% call statement("main") %}{{ build }}{% endcall %}
  {{ return(silt_finish(target_relation, post_hooks)) }}
{% endmaterialization %}

{% materialization view, adapter="silt" %}
  {% set existing = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type="view") %}
  {% do silt_start(pre_hooks) %}
  {# A table in the way goes only once the view is known to be sound. #}
  {% set in_the_way = existing is not none and not existing.is_view %}
  {% set built = make_intermediate_relation(target_relation) if in_the_way else target_relation %}
  {% call statement("main") %}{{ get_create_view_as_sql(built, sql) }}{% endcall %}
  {% if in_the_way %}
    {% do adapter.drop_relation(existing) %}
    {% do adapter.rename_relation(built, target_relation) %}
  {% endif %}
  {{ return(silt_finish(target_relation, post_hooks)) }}
{% endmaterialization %}

{% macro silt__create_csv_table(model, agate_table) %}
  {% set types = model.config.get("column_types") or {} %}
  {% set sql %}
    create or replace table {{ this.render() }} (
    {%- for name in agate_table.column_names %}
      {{ adapter.quote_seed_column(name | string, model.config.get("quote_columns")) }}
      {{ types.get(name) or adapter.convert_type(agate_table, loop.index0) }}{{ "," if not loop.last }}
    {%- endfor %}
    ){{ silt_layout() }}
  {% endset %}
  {% call statement("_") %}{{ sql }}{% endcall %}
  {{ return(sql) }}
{% endmacro %}

{% macro silt__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {{ return(create_csv_table(model, agate_table)) }}
{% endmacro %}

{% macro silt__load_csv_rows(model, agate_table) %}
  {{ return(adapter.insert_seed(this, agate_table)) }}
{% endmacro %}

{% macro silt__get_binding_char() %}{{ return("?") }}{% endmacro %}

{% macro silt__apply_grants(relation, grant_config, should_revoke=true) %}
  {% if grant_config %}
    {% do exceptions.raise_compiler_error(
      "silt has no grants: set permissions on the storage or in the catalog, and remove `grants`") %}
  {% endif %}
{% endmacro %}
