# @summary Variables for a service, by name.
type Etlctl::Environment = Hash[
  Pattern[/\A[A-Za-z_][A-Za-z0-9_]*\z/],
  Variant[String, Integer, Sensitive[String]],
]
