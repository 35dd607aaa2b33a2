{# What `dbt docs generate` reads, and what persist_docs writes. #}

{% macro silt_catalog(relations) %}
  {% call statement("catalog", fetch_result=true, auto_begin=false) %}
    {% for relation in relations %}
      {% for kind, type in [("table", "BASE TABLE"), ("view", "VIEW")] %}
        {% set place -%}
          lower(database_name) = {{ adapter.text(relation.database | lower) }}
          and lower(schema_name) = {{ adapter.text(relation.schema | lower) }}
        {%- endset %}
        {% set name = adapter.text(relation.identifier | lower) if relation.identifier %}
        {% if not loop.first %}union all{% endif %}
        select database_name as table_database, schema_name as table_schema, table_name,
          '{{ type }}' as table_type, table_comment, column_name, column_index,
          data_type as column_type, comment as column_comment, null::varchar as table_owner
        from duckdb_columns() join (
          select {{ kind }}_name as table_name, comment as table_comment from duckdb_{{ kind }}s()
          where {{ place }} {% if name %}and lower({{ kind }}_name) = {{ name }}{% endif %}
        ) using (table_name)
        where {{ place }} {% if name %}and lower(table_name) = {{ name }}{% endif %}
      {% endfor %}
      {% if not loop.last %}union all{% endif %}
    {% endfor %}
    order by table_schema, table_name, column_index
  {% endcall %}
  {{ return(load_result("catalog").table) }}
{% endmacro %}

{% macro silt__get_catalog(information_schema, schemas) %}
  {% set relations = [] %}
  {% for schema in schemas %}
    {% do relations.append(api.Relation.create(information_schema.database, schema)) %}
  {% endfor %}
  {{ return(silt_catalog(relations)) }}
{% endmacro %}

{% macro silt__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}

{% macro silt__rename_relation(from_relation, to_relation) %}
  {% call statement("rename_relation") %}
    alter table {{ from_relation.render() }} rename to {{ adapter.quote(to_relation.identifier) }}
  {% endcall %}
{% endmacro %}

{% macro silt__alter_relation_comment(relation, comment) %}
  comment on {{ relation.type }} {{ relation.render() }} is {{ adapter.text(comment) }}
{% endmacro %}

{% macro silt__alter_column_comment(relation, columns) %}
  {% for name, column in columns.items() if column.description %}
    comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is {{ adapter.text(column.description) }};
  {% endfor %}
{% endmacro %}
