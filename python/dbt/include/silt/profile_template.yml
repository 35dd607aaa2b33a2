fixed:
  type: silt
prompts:
  warehouse:
    hint: a folder, or a URL such as s3://bucket/lake
  schema:
    default: main
  threads:
    type: int
    default: 4
