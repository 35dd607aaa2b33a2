{# Incremental models. A run is one transaction, and so one version of the table. #}

{% materialization incremental, adapter="silt" %}
  {% set existing = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type="table") %}
  {% set strategy = config.get("incremental_strategy") or "default" %}
  {% set strategy_sql = adapter.get_incremental_strategy_macro(context, strategy) %}
  {% do silt_start(pre_hooks) %}

  {% if existing is none or existing.is_view or should_full_refresh() %}
    {% set build = silt_build_table(existing, target_relation, sql) %}
  {% else %}
    {% set batch = make_temp_relation(target_relation) %}
    {% call statement("batch") %}{{ get_create_table_as_sql(true, batch, sql) }}{% endcall %}
    {% do silt_follow_layout(target_relation) %}
    {% set on_change = incremental_validate_on_schema_change(config.get("on_schema_change")) %}
    {% set build = strategy_sql({
      "target_relation": target_relation,
      "temp_relation": batch,
      "unique_key": config.get("unique_key"),
      "dest_columns": process_schema_changes(on_change, batch, existing)
                      or adapter.get_columns_in_relation(existing),
      "incremental_predicates": config.get("predicates") or config.get("incremental_predicates"),
    }) %}
  {% endif %}

  {% call statement("main") %}{{ build }}{% endcall %}
  {{ return(silt_finish(target_relation, post_hooks)) }}
{% endmaterialization %}

{% macro silt_bare_names(name) %}
  {{ return(silt_config_list(name) | map("trim", '"`') | map("lower") | list) }}
{% endmacro %}

{# Brings a table's properties and clustering into line. Its partitions cannot change. #}
{% macro silt_follow_layout(relation) %}
  {% set layout = adapter.layout(relation) %}
  {% if layout.partition_by != silt_bare_names("partition_by") %}
    {% do exceptions.raise_compiler_error(relation ~ " is partitioned by " ~ layout.partition_by
      ~ ", and the model says " ~ silt_config_list("partition_by") ~ ". Run it with --full-refresh.") %}
  {% endif %}
  {% set changed = {} %}
  {% for key, value in (config.get("tblproperties") or {}).items() %}
    {% if key not in layout.tblproperties or adapter.text(layout.tblproperties[key]) != adapter.text(value) %}
      {% do changed.update({key: value}) %}
    {% endif %}
  {% endfor %}
  {% if changed %}
    {% do run_query("alter table " ~ relation ~ " set " ~ silt_properties(changed)) %}
  {% endif %}
  {% if config.get("cluster_by") and layout.cluster_by != silt_bare_names("cluster_by") %}
    {% do run_query("alter table " ~ relation ~ " cluster by (" ~ silt_config_list("cluster_by") | join(", ") ~ ")") %}
  {% endif %}
{% endmacro %}

{% macro silt__get_incremental_default_sql(arg_dict) %}
  {{ return((get_incremental_merge_sql if arg_dict.unique_key else get_incremental_append_sql)(arg_dict)) }}
{% endmacro %}

{% macro silt__get_incremental_insert_overwrite_sql(arg_dict) %}
  {% set columns = get_quoted_csv(arg_dict.dest_columns | map(attribute="name")) %}
  insert overwrite {{ arg_dict.target_relation }}
  {% if config.get("partition_by") %}with (partitionOverwriteMode = 'dynamic'){% endif %}
  ({{ columns }}) select {{ columns }} from {{ arg_dict.temp_relation }}
{% endmacro %}

{# The bounds are spelled as dbt spells them when it filters the model's inputs. #}
{% macro silt__get_incremental_microbatch_sql(arg_dict) %}
  {% set columns = get_quoted_csv(arg_dict.dest_columns | map(attribute="name")) %}
  {% set event_time = config.get("event_time") %}
  insert into {{ arg_dict.target_relation }} ({{ columns }})
  replace where {{ event_time }} >= '{{ model.batch.event_time_start }}'
    and {{ event_time }} < '{{ model.batch.event_time_end }}'
  select {{ columns }} from {{ arg_dict.temp_relation }}
{% endmacro %}

{% macro silt__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% do create_columns(relation, add_columns or []) %}
  {% for column in remove_columns or [] %}
    {% do run_query("alter table " ~ relation ~ " drop column " ~ column.quoted) %}
  {% endfor %}
{% endmacro %}

{% macro silt__alter_column_type(relation, column_name, new_column_type) %}
  {% do run_query("alter table " ~ relation ~ " alter column " ~ adapter.quote(column_name)
                  ~ " type " ~ new_column_type) %}
{% endmacro %}
