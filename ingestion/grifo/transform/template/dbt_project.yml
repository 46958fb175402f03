name: data_platform
version: "1.0.0"
profile: grifo

flags:
  send_anonymous_usage_stats: false
  # Without it, a model of yours called dim_dates would take the place of Grifo's in Grifo's own models.
  require_ref_searches_node_package_before_root: true

clean-targets: [target, logs]

# A model is built in the schema named after its folder under models/:
#   silver/   written by `grifo generate`
#   marts/    your own models on top of Silver
#   gold/     your own additions to the operational star, which the zero-PII tests also cover
