"""Checks JSON against Unity Catalog's OpenAPI files, by way of the models that the project generates
from them. The models' own `from_dict` ignores unknown members and loses those of subtypes."""

import functools
import re
import typing
from importlib import import_module

import pydantic


def model_named(name):
    package = "delta" if name.startswith("Delta") else "client"
    module = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return getattr(import_module(f"unitycatalog.{package}.models.{module}"), name)


def conform(name, value):
    """Raises ValueError unless `value` has all that the model requires, and nothing else."""
    _check(model_named(name), value, name)


@functools.cache
def _adapter(kind):
    return pydantic.TypeAdapter(kind)


def _check(kind, value, where):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Union and len(arguments) == 2 and type(None) in arguments:
        _check(arguments[0], value, where)
    elif origin is list and isinstance(value, list):
        for item in value:
            _check(arguments[0], item, where)
    elif isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
        _check_object(kind, value, where)
    else:
        _adapter(kind).validate_python(value)


def _check_object(model, value, where):
    if model.__name__ == "DeltaDataType" and isinstance(value, str):
        return  # a primitive type goes by its name alone
    if not isinstance(value, dict):
        raise ValueError(f"{where} is not an object")
    if model.__name__ == "DeltaStructFieldMetadata":
        return
    if "get_discriminator_value" in vars(model):
        model = model_named(model.get_discriminator_value(value))
    members = {member.alias or name: member for name, member in model.model_fields.items()}
    required = {name for name, member in members.items() if member.is_required()}
    if wrong := (required - value.keys()) | (value.keys() - members.keys()):
        raise ValueError(f"{where} lacks, or should not have, {sorted(wrong)}")
    for name, item in value.items():
        _check(members[name].annotation, item, f"{where}.{name}")
