# Written by `grifo fabric` from grifo.yml. Change that file, not this one.
find_replace:
- find_value: 11111111-1111-1111-1111-111111111111
  replace_value:
    _ALL_: $workspace.$id
  item_type: SemanticModel
  item_name: Grifo
