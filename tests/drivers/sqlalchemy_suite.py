"""How SQLAlchemy's own dialect suite is run: what silt says it can do, and what is left out.

test_sqlalchemy.py makes this the plugin of a pytest run of its own.
"""

import re

import pytest
from sqlalchemy import event
from sqlalchemy.dialects import registry
from sqlalchemy.testing import exclusions, provision
from sqlalchemy.testing.requirements import SuiteRequirements

registry.register("silt.silt", "silt.sqlalchemy", "Dialect")  # the suite adds the driver's name

# The suite tests these only if asked to.
OFFERED = """
    array_type autocommit check_constraint_reflection comment_reflection
    comment_reflection_full_unicode computed_columns computed_columns_default_persisted
    computed_columns_reflect_persisted computed_columns_stored create_or_replace_view create_table_as
    create_temp_table_as cross_schema_fk_reflection ctes ctes_with_update_delete ctes_with_values
    date_historic datetime_historic datetime_timezone datetime_timezone_historic
    default_schema_name_switch delete_from expression_server_defaults fetch_first
    fetch_no_order_by float_or_double_precision_behaves_generically
    foreign_key_constraint_name_reflection has_temp_table infinity_floats
    inline_check_constraint_reflection isolation_level json_type nvarchar_types percent_schema_names
    precision_numerics_many_significant_digits precision_numerics_retains_significant_digits
    reflects_pk_names regexp_match regexp_replace schema_create_delete server_defaults
    skip_autocommit_rollback supports_bitwise_and supports_bitwise_not supports_bitwise_or
    supports_bitwise_shift supports_bitwise_xor table_ddl_if_exists table_value_constructor
    temporary_views timestamp_microseconds tuple_in unicode_ddl update_from
    uuid_data_type views window_functions datetime_literals
"""

# What it has a name for, and silt lacks.
LACKED = {
    "time time_microseconds time_timezone datetime_interval": "Delta has no TIME or INTERVAL",
    "index_reflection indexes_with_ascdesc reflect_indexes_with_ascdesc index_ddl_if_exists": "Delta has no indexes",
    "duplicate_key_raises_integrity_error": "Delta does not enforce keys",
    "foreign_key_constraint_option_reflection_ondelete foreign_key_constraint_option_reflection_onupdate": "nor cascade",
    "sequences materialized_views column_collation_reflection constraint_comment_reflection": "Delta has none",
    "temp_table_reflection": "a temporary table is DuckDB's, and has no identity column or reflected keys",
    "computed_columns_virtual": "Delta stores a generated column",
    "identity_columns": "its tests give bounds, and Delta has only a start and a step",
    "implements_get_lastrowid dbapi_lastrowid": "only RETURNING tells an identity value",
    "savepoints two_phase_transactions": "silt has none",
    "fetch_percent fetch_ties fetch_expression": "DuckDB has none",
    "window_range window_range_numeric": "its tests expect an order that they do not ask for",
}

# Tests that ask for something that the suite has no name for. Each must fail.
FAILING = {
    r"PostCompileParamsTest|DistinctOnTest": "they compare the SQL's text, and silt quotes all names",
    r"test_check_constraint_\w+\[\w+-My|_quoted_name\[([FPU][KQ]_|mixedCase)": "constraints' names are stored in lower case",
    r"test_server_defaults\[(Boolean|DateTime|Integer-10)|returns_persisted_with_schema": "a stored expression comes back with its casts",
    r"test_truediv_divisor\[numeric_many_decimals": "DuckDB divides decimals as doubles",
    r"test_long_convention_name\[ix": "Delta has no indexes",
    r"test_dialect_user_setting_is_restored": "it needs a second isolation level",
}


class Requirements(SuiteRequirements):
    def get_isolation_levels(self, config):
        return {"default": "SNAPSHOT", "supported": ["AUTOCOMMIT", "SNAPSHOT"]}


for name in OFFERED.split():
    setattr(Requirements, name, exclusions.open())
for names, reason in LACKED.items():
    for name in names.split():
        setattr(Requirements, name, exclusions.closed(reason))


@provision.post_configure_engine.for_db("silt")
def make_schemas(url, engine, follower_ident):
    @event.listens_for(engine, "connect")
    def stay_offline(connection, record):
        connection.execute("SET autoinstall_known_extensions = false")
        connection.commit()

    with engine.begin() as connection:
        for schema in ("test_schema", "test_schema_2"):
            connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")


@provision.temp_table_keyword_args.for_db("silt")
def temporary(config, engine):
    return {"prefixes": ["TEMPORARY"]}


@provision.set_default_schema_on_connection.for_db("silt")
def use_schema(config, connection, schema):
    connection.execute(f"USE {schema}")
    connection.commit()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in FAILING.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
