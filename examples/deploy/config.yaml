# `nsctl config` prints every setting.
version: 1
leader_election:
  enabled: true
metrics:
  bind_address: ":8080"
log:
  format: json
